"""Looks at data before a fit does: at sparse indices, before anything trusts them, and for rows of zeros."""
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport calloc, free

from kmeans_c._core.job cimport Job, Status, free_since
from kmeans_c._core.rows cimport Matrix, Rows, block_size, length_of, open_rows, read_values, start_of
from kmeans_c._core.threads cimport limit_threads, run_tasks
from kmeans_c._core.tiles cimport pieces

ctypedef fused Index:
    int32_t
    int64_t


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


cdef struct Marking:
    Rows rows
    uint8_t* marks


cdef inline bint is_zero(const Rows* rows, Py_ssize_t index) noexcept nogil:
    cdef Py_ssize_t i, count, at = start_of(&rows.data, index), end = at + length_of(&rows.data, index), stride = 1
    cdef double room[64]
    cdef const double* values
    while at < end:
        count = min(stride, end - at)
        values = read_values(rows, at, count, room)
        for i in range(count):
            if values[i] != 0:
                return False
        at, stride = at + count, 64
    return True


cdef void mark_task(void* context, Py_ssize_t block, int thread) noexcept nogil:
    cdef Marking* marking = <Marking*>context
    cdef Py_ssize_t i, first = block * marking.rows.block_rows
    for i in range(first, first + block_size(&marking.rows, block)):
        marking.marks[i] = is_zero(&marking.rows, i)


cdef Status mark_zero_rows(Job* job, const Matrix* data, uint8_t* marks) noexcept nogil:
    cdef void* mark = job.allocations
    cdef Marking marking
    marking.marks = marks
    limit_threads(job, 10.0 * data.count)
    open_rows(job, &marking.rows, data)
    run_tasks(job, mark_task, &marking, marking.rows.blocks, 10.0 * data.count)
    free_since(job, mark)
    return job.status
