from libc.stdint cimport int32_t, int64_t

from kmeans_c._core.job cimport Job, Scratch, own
from kmeans_c._core.tiles cimport FEW_COLUMNS, FLOAT32, FLOAT64, ValueType, prefetch, tiles


# The caller's data, which is only ever read: C-ordered, or canonical CSR.
cdef struct Matrix:
    Py_ssize_t count, columns
    const void* values
    ValueType type
    bint sparse
    const void* indices
    const void* offsets
    bint wide_indices  # int64 rather than int32, for both arrays
    const double* weights  # NULL for all ones


cdef struct Rows:
    Matrix data
    Py_ssize_t value_size
    double mean_length  # stored values a row
    Py_ssize_t run  # adjacent dense rows that `read_run` can serve
    Py_ssize_t block_rows, blocks
    Scratch values, indices


# Valid until its thread reads another.
cdef struct Row:
    const double* values
    const int32_t* columns  # sparse rows only
    Py_ssize_t length


cdef enum Order:
    CANONICAL
    UNSORTED  # or with duplicates
    CORRUPT


cdef Order inspect_sparse(const Matrix* data, Py_ssize_t stored) noexcept nogil
cdef double stored_values(const Matrix* data) noexcept nogil
cdef void open_rows(Job* job, Rows* rows, const Matrix* data) noexcept nogil
cdef Row read_sparse(const Rows* rows, Py_ssize_t index, int thread) noexcept nogil


cdef inline Matrix dense_matrix(const void* values, ValueType type, Py_ssize_t count, Py_ssize_t columns) noexcept nogil:
    return Matrix(count, columns, values, type, False, NULL, NULL, False, NULL)


cdef inline Py_ssize_t offset_of(const Matrix* data, Py_ssize_t index) noexcept nogil:
    """Where a row starts among the stored values."""
    if not data.sparse:
        return index * data.columns
    return (<const int64_t*>data.offsets)[index] if data.wide_indices else (<const int32_t*>data.offsets)[index]


cdef inline const double* read_values(const Rows* rows, Py_ssize_t start, Py_ssize_t count,
                                      double* room) noexcept nogil:
    """Stored values as float64: in place if they are, else converted into `room`."""
    cdef Py_ssize_t i
    if rows.data.type == FLOAT64:
        return <const double*>rows.data.values + start
    if rows.data.type == FLOAT32 and count < FEW_COLUMNS:
        for i in range(count):
            room[i] = (<const float*>rows.data.values)[start + i]
    else:
        tiles.widen(<const char*>rows.data.values + start * rows.value_size, rows.data.type, count, room)
    return room


cdef inline const double* read_run(const Rows* rows, Py_ssize_t first, Py_ssize_t count,
                                   int thread) noexcept nogil:
    return read_values(rows, first * rows.data.columns, count * rows.data.columns, <double*>own(rows.values, thread))


cdef inline Row read_row(const Rows* rows, Py_ssize_t index, int thread) noexcept nogil:
    if rows.data.sparse:
        return read_sparse(rows, index, thread)
    return Row(read_run(rows, index, 1, thread), NULL, rows.data.columns)


cdef inline void prefetch_row(const Rows* rows, Py_ssize_t index) noexcept nogil:
    cdef const char* start = <const char*>rows.data.values + offset_of(&rows.data, index) * rows.value_size
    cdef Py_ssize_t size = min(<Py_ssize_t>rows.mean_length * rows.value_size, 1024), at
    for at in range(0, size, 64):
        prefetch(start + at)
    prefetch(start + size - 1)


cdef inline double weight_of(const Rows* rows, Py_ssize_t index) noexcept nogil:
    return 1.0 if rows.data.weights == NULL else rows.data.weights[index]


cdef inline Py_ssize_t block_size(const Rows* rows, Py_ssize_t block) noexcept nogil:
    return min(rows.block_rows, rows.data.count - block * rows.block_rows)


cdef inline double pass_cycles(const Rows* rows) noexcept nogil:
    """The rough cost of reading every row once."""
    return rows.data.count * (10 + rows.mean_length * (4.0 if rows.data.sparse else 0.5))
