"""Dense or CSR data, served as float64 rows: in place where it can be, else converted."""
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport calloc, free

from kmeans_c._core.job cimport Job, Scratch, allocate_scratch
from kmeans_c._core.tiles cimport FLOAT16, FLOAT32, FLOAT64, INT8, INT16, INT32, PANEL, UINT8, UINT16, UINT32
from kmeans_c._core.tiles cimport ValueType, padded, pieces

ctypedef fused Index:
    int32_t
    int64_t


cdef enum:
    BLOCK_VALUES = 1 << 17  # a narrowed block stays in the second-level cache
    FEWEST_BLOCKS = 16


cdef Py_ssize_t count_descents(const Index* indices, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t piece, i, total = 0
    cdef Index descents
    # Counting in the indices' own width lets the compiler use vectors.
    for piece in range(pieces(count, 1 << 20)):
        descents = 0
        for i in range(max(1, piece << 20), min(count, (piece + 1) << 20)):
            descents += indices[i] <= indices[i - 1]
        total += descents
    return total


cdef Order inspect_unsorted(const Matrix* data, const Index* offsets, const Index* indices) noexcept nogil:
    cdef Index* last_seen = <Index*>calloc(data.columns, sizeof(Index))  # just past each column's last value
    cdef bint repeated = last_seen == NULL
    cdef Py_ssize_t row, i
    cdef Index start
    for row in range(data.count):
        start = offsets[row]
        for i in range(start, offsets[row + 1]):
            if <size_t>indices[i] >= <size_t>data.columns:
                free(last_seen)
                return CORRUPT
            if last_seen != NULL:
                repeated |= last_seen[indices[i]] > start
                last_seen[indices[i]] = <Index>(i + 1)
    free(last_seen)
    return REPEATED if repeated else READABLE


cdef Order inspect_indices(const Matrix* data, const Index* offsets, const Index* indices,
                           Py_ssize_t stored) noexcept nogil:
    cdef Py_ssize_t row, start, end, descents = 0
    if offsets[0] != 0:
        return CORRUPT
    for row in range(data.count):
        start, end = offsets[row], offsets[row + 1]
        if not start <= end <= stored:
            return CORRUPT
        if start < end:
            if indices[start] < 0 or indices[end - 1] >= data.columns:
                return CORRUPT
            descents += start > 0 and indices[start] <= indices[start - 1]
    # If indices fall only where rows start, each row lies between its two ends.
    if descents == count_descents(indices, offsets[data.count]):
        return READABLE
    return inspect_unsorted(data, offsets, indices)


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

    if data.sparse and (data.type != FLOAT64 or data.wide_indices):
        for i in range(data.count):
            longest = max(longest, offset_of(data, i + 1) - offset_of(data, i))
    rows.values = Scratch(NULL, 0)
    if data.type != FLOAT64:
        rows.values = allocate_scratch(job, max(longest, RUN_VALUES) if data.sparse else rows.run * data.columns, sizeof(double))
    if data.sparse and data.wide_indices:
        rows.indices = allocate_scratch(job, longest, sizeof(int32_t))
