"""Looks at data before a fit does: at sparse indices, before anything trusts them, and at the rows' lengths."""
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport calloc, free

from kmeans_c._core.job cimport OK, Job, Status, free_since
from kmeans_c._core.rows cimport Matrix, Row, Rows, block_size, length_of, open_rows, pass_cycles, read_row, read_values
from kmeans_c._core.rows cimport start_of, stored_at, stored_offset
from kmeans_c._core.threads cimport limit_threads, run_tasks, worth_threads
from kmeans_c._core.tiles cimport FLOAT32, FLOAT64, pieces, prefetch, tiles

ctypedef fused Index:
    int32_t
    int64_t


cdef enum:
    SCAN_CYCLES = 1 << 15  # for one task


cdef struct Scan:
    const Matrix* data
    Py_ssize_t tasks
    bint corrupt, unsorted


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


cdef void scan_rows(Scan* scan, const Index* offsets, const Index* indices, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t row, start, end, descents = 0, first = offsets[0]
    cdef Py_ssize_t stored = scan.data.stored, columns = scan.data.columns
    cdef Index last = -1
    for row in range(count):
        start, end = offsets[row], offsets[row + 1]
        if not 0 <= start <= end <= stored or start < end and (indices[start] < 0 or indices[end - 1] >= columns):
            scan.corrupt = True
            return
        if start < end:
            descents += indices[start] <= last
            last = indices[end - 1]
    # If indices fall only where rows start, each row lies between its two ends.
    if count and descents != count_descents(indices + first, offsets[count] - first):
        scan.unsorted = True


cdef void scan_task(void* context, Py_ssize_t index, int thread) noexcept nogil:
    cdef Scan* scan = <Scan*>context
    cdef const Matrix* data = scan.data
    cdef Py_ssize_t size = pieces(data.count, scan.tasks), first = min(index * size, data.count)
    size = min(size, data.count - first)
    if data.wide_indices:
        scan_rows(scan, <const int64_t*>data.offsets + first, <const int64_t*>data.indices, size)
    else:
        scan_rows(scan, <const int32_t*>data.offsets + first, <const int32_t*>data.indices, size)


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


cdef Order inspect_sparse(Job* job, const Matrix* data) noexcept nogil:
    """Checks untrusted offsets, and indices of which `stored` may be read. It says nothing if the job fails."""
    cdef Py_ssize_t used = stored_offset(data, data.count)
    if stored_offset(data, 0) != 0 or not 0 <= used <= data.stored:
        return CORRUPT
    cdef double cycles = 4.0 * data.count + 0.5 * used
    cdef Scan scan = Scan(data, <Py_ssize_t>min(1 + cycles / SCAN_CYCLES, <double>data.count), False, False)
    # The whole team or none, as the work that follows would rebuild a smaller one.
    run_tasks(job, scan_task, &scan, scan.tasks, cycles if worth_threads(job, cycles / job.threads / 4) else 0)
    if scan.corrupt or job.status != OK:
        return CORRUPT
    if not scan.unsorted:
        return READABLE
    if data.wide_indices:
        return inspect_unsorted(data, <const int64_t*>data.offsets, <const int64_t*>data.indices)
    return inspect_unsorted(data, <const int32_t*>data.offsets, <const int32_t*>data.indices)


cdef struct Survey:
    Rows rows
    uint8_t* marks
    double* squares


cdef inline bint is_zero(const Rows* rows, Py_ssize_t index) noexcept nogil:
    cdef Py_ssize_t i, count, at = start_of(&rows.data, index), end = at + length_of(&rows.data, index)
    cdef double room[32]
    cdef const double* values
    if at < end and rows.data.type == FLOAT64 and (<const double*>rows.data.values)[at] != 0:
        return False
    if at < end and rows.data.type == FLOAT32 and (<const float*>rows.data.values)[at] != 0:
        return False
    while at < end:
        count = min(32, end - at)
        values = read_values(rows, at, count, room)
        for i in range(count):
            if values[i] != 0:
                return False
        at += count
    return True


cdef void mark_task(void* context, Py_ssize_t block, int thread) noexcept nogil:
    cdef Rows rows = (<Survey*>context).rows
    cdef uint8_t* marks = (<Survey*>context).marks
    cdef Py_ssize_t i, first = block * rows.block_rows
    for i in range(first, first + block_size(&rows, block)):
        if rows.mean_length > 64:
            prefetch(stored_at(&rows, start_of(&rows.data, min(i + 8, rows.data.count - 1))), 32 * rows.value_size)
        marks[i] = is_zero(&rows, i)


cdef Status mark_zero_rows(Job* job, const Matrix* data, uint8_t* marks) noexcept nogil:
    cdef void* mark = job.allocations
    cdef Survey survey
    survey.marks = marks
    limit_threads(job, 10.0 * data.count)
    open_rows(job, &survey.rows, data)
    run_tasks(job, mark_task, &survey, survey.rows.blocks, 10.0 * data.count)
    free_since(job, mark)
    return job.status


cdef inline double square_of(const Rows* rows, Py_ssize_t index, int thread) noexcept nogil:
    cdef Row row = read_row(rows, index, thread)
    return tiles.squared_norm(row.values, row.length)


cdef void square_task(void* context, Py_ssize_t block, int thread) noexcept nogil:
    cdef Survey* survey = <Survey*>context
    cdef Py_ssize_t i, first = block * survey.rows.block_rows
    for i in range(first, first + block_size(&survey.rows, block)):
        survey.squares[i] = square_of(&survey.rows, i, thread)


cdef Status square_rows(Job* job, const Rows* rows, double* squares) noexcept nogil:
    """Each row's squared length."""
    cdef Survey survey = Survey(rows[0], NULL, squares)
    run_tasks(job, square_task, &survey, rows.blocks, pass_cycles(rows))
    return job.status


cdef bint all_unit(Job* job, const Matrix* data, double slack) noexcept nogil:
    """Whether every row's squared length is within `slack` of 1."""
    cdef void* mark = job.allocations
    cdef Py_ssize_t i = 0
    cdef Rows rows
    open_rows(job, &rows, data)
    while job.status == OK and i < data.count and fabs(square_of(&rows, i, 0) - 1) <= slack:
        i += 1
    free_since(job, mark)
    return i == data.count
