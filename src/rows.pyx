"""Dense or CSR data, served as float64 rows: in place where it can be, else converted."""
from libc.stdint cimport int32_t

from kmeans_c._core.job cimport Job, Scratch, allocate_scratch
from kmeans_c._core.tiles cimport FLOAT16, FLOAT32, FLOAT64, INT16, INT32, INT8, PANEL, UINT16, UINT32, UINT8, ValueType
from kmeans_c._core.tiles cimport padded, pieces


cdef enum:
    BLOCK_VALUES = 1 << 17  # a narrowed block stays in the second-level cache
    FEWEST_BLOCKS = 16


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
        rows.values = allocate_scratch(
            job, max(longest, RUN_VALUES) if data.sparse else rows.run * data.columns, sizeof(double))
    if data.sparse and data.wide_indices:
        rows.indices = allocate_scratch(job, longest, sizeof(int32_t))
