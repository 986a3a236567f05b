"""Dense or CSR data, served as float64 rows: in place where it can be, else converted."""
from libc.stdint cimport int32_t, int64_t

from kmeans_c._core.job cimport Job, Scratch, allocate_scratch, own
from kmeans_c._core.tiles cimport FLOAT16, FLOAT32, FLOAT64, INT8, INT16, INT32, PANEL, UINT8, UINT16, UINT32
from kmeans_c._core.tiles cimport ValueType, padded, pieces

ctypedef fused Index:
    int32_t
    int64_t


cdef enum:
    RUN_VALUES = 1024  # a run stays in the first-level cache
    BLOCK_VALUES = 1 << 17  # and a narrowed block in the second
    MOST_BLOCK_ROWS = 2048
    FEWEST_BLOCKS = 16


cdef Order inspect_indices(const Matrix* data, const Index* offsets, const Index* indices,
                           Py_ssize_t stored) noexcept nogil:
    cdef Py_ssize_t row, i, descents = 0, end = offsets[data.count]
    cdef Index least = 0, most = 0
    if offsets[0] != 0 or end > stored:
        return CORRUPT
    for row in range(data.count):
        if offsets[row + 1] < offsets[row]:
            return CORRUPT
    for i in range(end):
        least = min(least, indices[i])
        most = max(most, indices[i])
    if least < 0 or most >= data.columns:
        return CORRUPT
    # Indices may fall only where a row starts.
    for i in range(1, end):
        descents += indices[i] <= indices[i - 1]
    for row in range(data.count):
        i = offsets[row]
        if 0 < i < offsets[row + 1]:
            descents -= indices[i] <= indices[i - 1]
    return UNSORTED if descents else CANONICAL


cdef Order inspect_sparse(const Matrix* data, Py_ssize_t stored) noexcept nogil:
    """Checks untrusted offsets and indices, of which `stored` may be read."""
    if data.wide_indices:
        return inspect_indices(data, <const int64_t*>data.offsets, <const int64_t*>data.indices, stored)
    return inspect_indices(data, <const int32_t*>data.offsets, <const int32_t*>data.indices, stored)


cdef double stored_values(const Matrix* data) noexcept nogil:
    return offset_of(data, data.count)


cdef Py_ssize_t size_of(ValueType type) noexcept nogil:
    if type in (INT8, UINT8):
        return 1
    if type in (FLOAT16, INT16, UINT16):
        return 2
    return 4 if type in (FLOAT32, INT32, UINT32) else 8


cdef void open_rows(Job* job, Rows* rows, const Matrix* data) noexcept nogil:
    cdef Py_ssize_t i, longest = 0
    rows.data = data[0]
    rows.value_size = size_of(data.type)
    rows.mean_length = stored_values(data) / data.count
    rows.run = max(1, min(RUN_VALUES // data.columns, data.count))
    # Blocks fix the order of sums, so only the data's shape may set their size.
    rows.block_rows = min(<Py_ssize_t>(BLOCK_VALUES / (rows.mean_length + 1)), MOST_BLOCK_ROWS)
    if data.count > MOST_BLOCK_ROWS // 8 or data.columns > PANEL:
        rows.block_rows = min(rows.block_rows, data.count // FEWEST_BLOCKS)
    rows.block_rows = padded(max(1, min(rows.block_rows, data.count)), PANEL)
    rows.blocks = pieces(data.count, rows.block_rows)

    if data.sparse:
        for i in range(data.count):
            longest = max(longest, offset_of(data, i + 1) - offset_of(data, i))
    rows.values = Scratch(NULL, 0)
    if data.type != FLOAT64:
        rows.values = allocate_scratch(job, longest if data.sparse else rows.run * data.columns, sizeof(double))
    if data.sparse and data.wide_indices:
        rows.indices = allocate_scratch(job, longest, sizeof(int32_t))


cdef Row read_sparse(const Rows* rows, Py_ssize_t index, int thread) noexcept nogil:
    cdef Py_ssize_t i, start = offset_of(&rows.data, index)
    cdef Py_ssize_t length = offset_of(&rows.data, index + 1) - start
    cdef const double* values = read_values(rows, start, length, <double*>own(rows.values, thread))
    if not rows.data.wide_indices:
        return Row(values, <const int32_t*>rows.data.indices + start, length)
    cdef int32_t* columns = <int32_t*>own(rows.indices, thread)
    for i in range(length):
        columns[i] = <int32_t>(<const int64_t*>rows.data.indices)[start + i]
    return Row(values, columns, length)
