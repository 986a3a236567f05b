from libc.stdint cimport int32_t, int64_t

from kmeans_c._core.job cimport Job, Scratch, own
from kmeans_c._core.tiles cimport FEW_COLUMNS, FLOAT32, FLOAT64, GROUP, MANY_COLUMNS, ValueType, prefetch, tiles


cdef enum:
    RUN_VALUES = 512  # values read at a time, which stay in the first-level cache
    MOST_BLOCK_ROWS = 2048


# The caller's data, which is only ever read: C-ordered, or CSR with no column repeated in a row.
cdef struct Matrix:
    Py_ssize_t count, columns
    const void* values
    ValueType type
    bint sparse
    const void* indices
    const void* offsets
    bint wide_indices  # int64 rather than int32, for both arrays
    const double* weights  # NULL for all ones
    Py_ssize_t stored  # sparse only: the length of `values` and `indices`
    bint cosine  # whether rows are read at unit length; a row of zeros stays as it is
    const Py_ssize_t* picks  # the stored row behind each row, or NULL if they are the same
    const Py_ssize_t* spans  # for sparse picks: their offsets, were they stored together


cdef struct Rows:
    Matrix data
    Py_ssize_t value_size
    double mean_length  # stored values a row
    Py_ssize_t run  # adjacent dense rows that `read_run` can serve
    Py_ssize_t group  # rows that `read_group` can serve
    Py_ssize_t block_rows, blocks
    Py_ssize_t room  # values that each thread's scratch holds
    Scratch values, indices


# Valid until its thread reads another.
cdef struct Row:
    const double* values
    const int32_t* columns  # sparse rows only
    Py_ssize_t length


cdef double stored_values(const Matrix* data) noexcept nogil
cdef Py_ssize_t counted_rows(const Matrix* data) noexcept nogil
cdef Matrix pick_rows(Job* job, const Matrix* data, const Py_ssize_t* picks, Py_ssize_t count,
                      const double* weights) noexcept nogil
cdef void open_rows(Job* job, Rows* rows, const Matrix* data) noexcept nogil
cdef const double* read_run(const Rows* rows, Py_ssize_t first, Py_ssize_t count, double* room) noexcept nogil


cdef inline Matrix dense_matrix(const void* values, ValueType type, Py_ssize_t count,
                                Py_ssize_t columns) noexcept nogil:
    return Matrix(count, columns, values, type, False, NULL, NULL, False, NULL, 0, False, NULL, NULL)


cdef inline Py_ssize_t stored_offset(const Matrix* data, Py_ssize_t row) noexcept nogil:
    if not data.sparse:
        return row * data.columns
    return (<const int64_t*>data.offsets)[row] if data.wide_indices else (<const int32_t*>data.offsets)[row]


cdef inline Py_ssize_t offset_of(const Matrix* data, Py_ssize_t index) noexcept nogil:
    """How many values the rows before this one have."""
    return stored_offset(data, index) if data.spans == NULL else data.spans[index]


cdef inline Py_ssize_t start_of(const Matrix* data, Py_ssize_t index) noexcept nogil:
    """Where a row starts among the stored values."""
    return stored_offset(data, index if data.picks == NULL else data.picks[index])


cdef inline Py_ssize_t length_of(const Matrix* data, Py_ssize_t index) noexcept nogil:
    return offset_of(data, index + 1) - offset_of(data, index) if data.sparse else data.columns


cdef inline const void* stored_at(const Rows* rows, Py_ssize_t start) noexcept nogil:
    return <const char*>rows.data.values + start * rows.value_size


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
        tiles.widen(stored_at(rows, start), rows.data.type, count, room)
    return room


cdef inline const int32_t* read_columns(const Rows* rows, Py_ssize_t start, Py_ssize_t count,
                                        int32_t* room) noexcept nogil:
    """Likewise for stored indices, as int32."""
    if not rows.data.wide_indices:
        return <const int32_t*>rows.data.indices + start
    cdef Py_ssize_t i
    for i in range(count):
        room[i] = <int32_t>(<const int64_t*>rows.data.indices)[start + i]
    return room


cdef inline const double* read_unit(const Rows* rows, Py_ssize_t start, Py_ssize_t count, double* room) noexcept nogil:
    """Stored values, scaled into `room` to unit length."""
    if rows.data.type == FLOAT32 and count >= MANY_COLUMNS:
        tiles.singles_to_unit(<const float*>rows.data.values + start, count, room)
    else:
        tiles.to_unit(read_values(rows, start, count, room), count, room)
    return room


cdef inline Row read_row(const Rows* rows, Py_ssize_t index, int thread) noexcept nogil:
    cdef Py_ssize_t start = start_of(&rows.data, index), length = length_of(&rows.data, index)
    cdef double* room = <double*>own(rows.values, thread)
    cdef const double* values = (read_unit(rows, start, length, room) if rows.data.cosine
                                 else read_values(rows, start, length, room))
    if not rows.data.sparse:
        return Row(values, NULL, length)
    return Row(values, read_columns(rows, start, length, <int32_t*>own(rows.indices, thread)), length)


cdef inline void read_group(const Rows* rows, const Py_ssize_t* indices, Py_ssize_t count, Row* group,
                            int thread) noexcept nogil:
    """Several rows at once. A short row that is used just after it was converted would stall the CPU."""
    cdef Py_ssize_t i, columns = rows.data.columns
    cdef double* room = <double*>own(rows.values, thread)
    cdef const double* values[GROUP]
    if count == 1:
        group[0] = read_row(rows, indices[0], thread)
        return
    for i in range(count):
        values[i] = read_values(rows, start_of(&rows.data, indices[i]), columns, room + i * columns)
        group[i] = Row(values[i], NULL, columns)
    if rows.data.cosine:
        tiles.group_to_unit(values, count, columns, room)
        for i in range(count):
            group[i].values = room + i * columns


cdef inline void prefetch_row(const Rows* rows, Py_ssize_t index) noexcept nogil:
    """Asks for a row's first 4 KiB; the CPU follows a longer one by itself."""
    cdef Py_ssize_t start = start_of(&rows.data, index), length = length_of(&rows.data, index)
    cdef Py_ssize_t index_size = 8 if rows.data.wide_indices else 4
    prefetch(stored_at(rows, start), min(length * rows.value_size, 4096))
    if rows.data.sparse:
        prefetch(<const char*>rows.data.indices + start * index_size, min(length * index_size, 4096))


cdef inline void prefetch_run(const Rows* rows, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    """Asks for adjacent dense rows."""
    cdef Py_ssize_t i
    if rows.data.picks == NULL:
        prefetch(stored_at(rows, first * rows.data.columns), count * rows.data.columns * rows.value_size)
    elif rows.data.columns >= FEW_COLUMNS:
        for i in range(first, first + count):
            prefetch_row(rows, i)


cdef inline Py_ssize_t rows_ahead(const Rows* rows) noexcept nogil:
    """How many scattered rows to ask for before they are needed, to keep memory busy."""
    return 1 + <Py_ssize_t>(3000 / (100 + rows.mean_length * rows.value_size))


cdef inline double weight_of(const Rows* rows, Py_ssize_t index) noexcept nogil:
    return 1.0 if rows.data.weights == NULL else rows.data.weights[index]


cdef inline Py_ssize_t block_size(const Rows* rows, Py_ssize_t block) noexcept nogil:
    return min(rows.block_rows, rows.data.count - block * rows.block_rows)


cdef inline double pass_cycles(const Rows* rows) noexcept nogil:
    """The rough cost of reading every row once."""
    return rows.data.count * (10 + rows.mean_length * (4.0 if rows.data.sparse else 0.5))
