"""Dense or CSR data, served as float64 rows: in place where it can be, else converted."""
from libc.stdint cimport int32_t

from kmeans_c._core.job cimport OK, Job, Scratch, allocate, allocate_scratch
from kmeans_c._core.tiles cimport FLOAT16, FLOAT32, FLOAT64, INT16, INT32, INT8, PANEL, UINT16, UINT32, UINT8, ValueType
from kmeans_c._core.tiles cimport GROUP, MANY_COLUMNS, padded, pieces, tiles


cdef enum:
    BLOCK_VALUES = 1 << 17  # a narrowed block stays in the second-level cache
    FEWEST_BLOCKS = 16


cdef double stored_values(const Matrix* data) noexcept nogil:
    return offset_of(data, data.count)


cdef Py_ssize_t counted_rows(const Matrix* data) noexcept nogil:
    """Those of positive weight."""
    cdef Py_ssize_t i, count = data.count
    for i in range(data.count if data.weights != NULL else 0):
        count -= data.weights[i] == 0
    return count


cdef Matrix pick_rows(Job* job, const Matrix* data, const Py_ssize_t* picks, Py_ssize_t count,
                      const double* weights) noexcept nogil:
    """Some of the stored rows, with no copy, and with weights of their own. It is of no use if the job has failed."""
    cdef Matrix picked = data[0]
    cdef Py_ssize_t* spans = <Py_ssize_t*>allocate(job, count + 1, sizeof(Py_ssize_t)) if data.sparse else NULL
    cdef Py_ssize_t i
    if job.status == OK:
        for i in range(count if data.sparse else 0):
            spans[i + 1] = spans[i] + length_of(data, picks[i])
        picked.count, picked.picks, picked.spans, picked.weights = count, picks, spans, weights
    return picked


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
    rows.group = 1 if data.sparse or data.columns >= MANY_COLUMNS else min(rows.run // 4 * 4, GROUP) or 1
    # Blocks fix the order of sums, so only the data's shape may set their size.
    rows.block_rows = min(<Py_ssize_t>(BLOCK_VALUES / (rows.mean_length + 1)), MOST_BLOCK_ROWS)
    if data.count > MOST_BLOCK_ROWS // 8 or data.columns > PANEL:
        rows.block_rows = min(rows.block_rows, data.count // FEWEST_BLOCKS)
    rows.block_rows = padded(max(1, min(rows.block_rows, data.count)), PANEL)
    rows.blocks = pieces(data.count, rows.block_rows)

    cdef bint converted = data.type != FLOAT64 or data.cosine or data.picks != NULL
    if data.sparse and (converted or data.wide_indices):
        for i in range(data.count):
            longest = max(longest, length_of(data, i))
    rows.room = max(longest, RUN_VALUES) if data.sparse else rows.run * data.columns
    rows.values = rows.indices = Scratch(NULL, 0)
    if converted:
        rows.values = allocate_scratch(job, rows.room, sizeof(double))
    if data.sparse and data.wide_indices:
        rows.indices = allocate_scratch(job, rows.room, sizeof(int32_t))


cdef const double* read_run(const Rows* rows, Py_ssize_t first, Py_ssize_t count, double* room) noexcept nogil:
    """Adjacent dense rows as one table: in place if they are stored so, else in `room`."""
    cdef Py_ssize_t group, done, size, i, c, columns = rows.data.columns
    cdef const double* table = NULL
    cdef const double* values[GROUP]
    cdef double* out
    if rows.data.cosine and columns >= MANY_COLUMNS:
        for i in range(count):
            read_unit(rows, start_of(&rows.data, first + i), columns, room + i * columns)
        return room
    if rows.data.picks == NULL or count == 1:
        table = read_values(rows, start_of(&rows.data, first), count * columns, room)
        if not rows.data.cosine:
            return table
    for group in range(pieces(count, GROUP)):
        done = group * GROUP
        size, out = min(GROUP, count - done), room + done * columns
        for i in range(size):
            if table != NULL:
                values[i] = table + (done + i) * columns
            else:
                values[i] = read_values(rows, start_of(&rows.data, first + done + i), columns, out + i * columns)
            for c in range(0 if rows.data.cosine or values[i] == out + i * columns else columns):
                out[i * columns + c] = values[i][c]
        if rows.data.cosine:
            tiles.group_to_unit(values, size, columns, out)
    return room
