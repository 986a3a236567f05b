"""The float64 reference distance for each storage, and the inertia that follows from it."""
from libc.float cimport DBL_EPSILON, DBL_MAX
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy

from kmeans_c._core.centres cimport Centres, Walk, add_exactly, centre_of, next_column
from kmeans_c._core.centres cimport norm_of, support_of
from kmeans_c._core.job cimport OK, OUT_OF_RANGE, UNDERFLOW, Job, allocate, fail, free_since, own
from kmeans_c._core.rows cimport MOST_BLOCK_ROWS, Matrix, Row, Rows, block_size, pass_cycles, prefetch_row
from kmeans_c._core.rows cimport prefetch_run, read_row, read_run, rows_ahead, stored_at, weight_of
from kmeans_c._core.threads cimport run_tasks
from kmeans_c._core.tiles cimport FLOAT32, FLOAT64, PANEL, Compensated, padded, pieces, tiles

# A row farther than this from a centre is refused.
LARGEST_SQUARE = 1e300
# Every fit ends in `measure`, which is stricter, so that a refusal never depends on which rows were rechecked.
cdef double LARGEST_MEASURED = 1e296
# Squares this small have lost digits, unless they are truly zero.
cdef double SMALLEST_SQUARE = 1e-280


cdef enum:
    WINDOW_WORDS = 1024


cdef double squares_outside(const Row* row, const Centres* centres, Py_ssize_t j) noexcept nogil:
    """Sums the centre's squares over the columns that the row lacks, one by one."""
    cdef const double* centre = centre_of(centres, j)
    cdef Py_ssize_t window, column, words, i
    cdef uint64_t lacked[WINDOW_WORDS]
    cdef double total = 0
    cdef Walk walk
    # A row's columns may come in any order, so they are struck from a copy of the support.
    for window in range(pieces(centres.support_words, WINDOW_WORDS)):
        words = min(WINDOW_WORDS, centres.support_words - window * WINDOW_WORDS)
        memcpy(lacked, support_of(centres, j) + window * WINDOW_WORDS, words * sizeof(uint64_t))
        for i in range(row.length):
            if row.columns[i] // 64 // WINDOW_WORDS == window:
                lacked[row.columns[i] // 64 % WINDOW_WORDS] &= ~((<uint64_t>1) << (row.columns[i] & 63))
        walk = Walk(&lacked[0], 0, 0, words)
        while next_column(&walk, &column):
            total += centre[column] * centre[column]
        centre += 64 * words
    return total


cdef double compensated_distance(const Row* row, const Centres* centres, Py_ssize_t j, double inside) noexcept nogil:
    cdef const double* centre = centre_of(centres, j)
    cdef Compensated outside = centres.norms[j]
    cdef Py_ssize_t i, shared = 0
    cdef double value
    for i in range(row.length):
        value = centre[row.columns[i]]
        add_exactly(&outside.sum, &outside.error, -value * value)
        shared += value != 0
    if shared == centres.nonzeros[j]:
        return inside
    cdef double total = inside + (outside.sum + outside.error)
    # Past this, cancellation would eat into even the compensated digits.
    if total < 1e-12 * centres.norms[j].sum:
        return inside + squares_outside(row, centres, j)
    return total


cdef double sparse_distance(const Row* row, const Centres* centres, Py_ssize_t j) noexcept nogil:
    """Direct differences on the row's non-zeros, plus what is left of the centre's norm."""
    cdef const double* centre = centre_of(centres, j)
    cdef Py_ssize_t i
    cdef double value, inside = 0, covered = 0
    for i in range(row.length):
        value = centre[row.columns[i]]
        inside += (row.values[i] - value) * (row.values[i] - value)
        covered += value * value
    cdef double total = inside + ((centres.norms[j].sum - covered) + centres.norms[j].error)
    # Then the rounding of the covered part is no worse than that of the direct differences.
    return total if covered < 4 * total else compensated_distance(row, centres, j, inside)


cdef bint sits_on(const Row* row, const Centres* centres, Py_ssize_t j) noexcept nogil:
    """Whether the row equals the centre in every column, up to the rounding of a mean."""
    cdef Py_ssize_t i, shared = 0
    cdef double value
    for i in range(row.length):
        value = centre_of(centres, j)[row.columns[i] if centres.sparse else i]
        if fabs(row.values[i] - value) > 4 * DBL_EPSILON * fabs(value):
            return False
        shared += value != 0
    return not centres.sparse or shared == centres.nonzeros[j]


cdef inline bint is_measured_in_place(const Matrix* data) noexcept nogil:
    return data.type in (FLOAT32, FLOAT64) and not data.sparse and not data.cosine


cdef void measure_dense(const Rows* rows, const Centres* centres, Py_ssize_t first, Py_ssize_t end,
                        const int32_t* labels, double* squares, int thread) noexcept nogil:
    cdef const Matrix* data = &rows.data
    cdef const void* values = data.values
    cdef const Py_ssize_t* picks = NULL
    cdef Py_ssize_t count, done = 0
    while first + done < end:
        count = min(rows.run, end - first - done)
        prefetch_run(rows, first + done + count, min(count, end - first - done - count))
        if not is_measured_in_place(data):
            values = read_run(rows, first + done, count, <double*>own(rows.values, thread))
        elif data.picks == NULL:
            values = stored_at(rows, (first + done) * data.columns)
        else:
            picks = data.picks + first + done
        tiles.own_squares(values, data.type if is_measured_in_place(data) else FLOAT64, picks, count, data.columns,
                          centres.values, labels + done if labels != NULL else NULL, squares + done)
        done += count


cdef void measure_sparse(Rows rows, const Centres* centres, Py_ssize_t first, Py_ssize_t end, const int32_t* labels,
                         double* squares, int thread) noexcept nogil:
    cdef Py_ssize_t i, ahead = rows_ahead(&rows)
    cdef Row row
    for i in range(first, end):
        if ahead < 8:
            prefetch_row(&rows, min(i + ahead, rows.data.count - 1))
        row = read_row(&rows, i, thread)
        squares[i - first] = sparse_distance(&row, centres, labels[i - first] if labels != NULL else 0)


cdef void measure_rows(const Rows* rows, const Centres* centres, Py_ssize_t first, Py_ssize_t count,
                       const int32_t* labels, double* squares, int thread) noexcept nogil:
    """The distances from adjacent rows to the centres that their `labels` name, or with NULL to the first."""
    if centres.sparse:
        measure_sparse(rows[0], centres, first, first + count, labels, squares, thread)
    else:
        measure_dense(rows, centres, first, first + count, labels, squares, thread)


cdef void measure_listed(const Rows* source, const Centres* centres, Py_ssize_t j, Py_ssize_t first, const int32_t* ids,
                         Py_ssize_t count, double* squares, int thread) noexcept nogil:
    """The distances to one centre from the rows that lie `ids` past the `first`."""
    cdef Rows rows = source[0]
    cdef Py_ssize_t m, end, done = 0, ahead = rows_ahead(&rows)
    cdef Py_ssize_t picks[PANEL]
    cdef Row row
    # The tile takes short rows several at a time.
    ahead = ahead if ahead < 4 else min(padded(ahead, 8), PANEL)
    # The CPU fetches short rows ahead by itself, unless they are far apart.
    cdef Py_ssize_t asked = count if ahead < 16 or 8 * count < rows.block_rows else 0
    for m in range(min(ahead, asked)):
        prefetch_row(&rows, first + ids[m])
    while done < count:
        end = min(done + ahead, count)
        for m in range(end, min(end + ahead, asked)):
            prefetch_row(&rows, first + ids[m])
        if is_measured_in_place(&rows.data):
            for m in range(done, end):
                picks[m - done] = first + ids[m] if rows.data.picks == NULL else rows.data.picks[first + ids[m]]
            tiles.own_squares(rows.data.values, rows.data.type, picks, end - done, rows.data.columns,
                              centre_of(centres, j), NULL, squares + done)
        else:
            for m in range(done, end):
                row = read_row(&rows, first + ids[m], thread)
                squares[m] = distance(&row, centres, j)
        done = end


cdef void measure_task(void* context, Py_ssize_t block, int thread) noexcept nogil:
    cdef Measurement* work = <Measurement*>context
    cdef Py_ssize_t i, first = block * work.rows.block_rows, count = block_size(work.rows, block)
    cdef double room[MOST_BLOCK_ROWS]
    cdef double* squares = work.distances + first if work.distances != NULL else &room[0]
    cdef double total = 0
    measure_rows(work.rows, work.centres, first, count, work.labels + first if work.labels != NULL else NULL, squares,
                 thread)
    for i in range(count):
        total += weight_of(work.rows, first + i) * squares[i] if squares[i] <= LARGEST_MEASURED else INFINITY
    work.block_sums[block] = total


cdef void underflow_task(void* context, Py_ssize_t block, int thread) noexcept nogil:
    cdef Measurement* shared = <Measurement*>context
    cdef Py_ssize_t i, j, first = block * shared.rows.block_rows
    cdef Row row
    for i in range(first, first + block_size(shared.rows, block)):
        row, j = read_row(shared.rows, i, thread), shared.labels[i] if shared.labels != NULL else 0
        if weight_of(shared.rows, i) > 0 and not sits_on(&row, shared.centres, j):
            if distance(&row, shared.centres, j) < SMALLEST_SQUARE:
                fail(shared.job, UNDERFLOW)


cdef Measurement open_measurement(Job* job, const Rows* rows, const Centres* centres, const int32_t* labels,
                                  double* distances) noexcept nogil:
    cdef void* mark = job.allocations
    return Measurement(job, mark, rows, centres, labels, distances, <double*>allocate(job, rows.blocks, sizeof(double)))


cdef double close_measurement(Measurement* work) noexcept nogil:
    """The inertia, once `measure_task` has seen every block."""
    cdef Compensated inertia = Compensated(0, 0)
    cdef Py_ssize_t block
    for block in range(work.rows.blocks if work.job.status == OK else 0):
        add_exactly(&inertia.sum, &inertia.error, work.block_sums[block])
    if not inertia.sum <= DBL_MAX:
        fail(work.job, OUT_OF_RANGE)
    if inertia.sum < SMALLEST_SQUARE:
        run_tasks(work.job, underflow_task, work, work.rows.blocks, pass_cycles(work.rows))
    free_since(work.job, work.mark)
    return inertia.sum + inertia.error


cdef double measure(Job* job, const Rows* rows, const Centres* centres, const int32_t* labels,
                    double* distances) noexcept nogil:
    cdef Measurement work = open_measurement(job, rows, centres, labels, distances)
    run_tasks(job, measure_task, &work, rows.blocks, pass_cycles(rows))
    return close_measurement(&work)


cdef void check_scale(Job* job, const Rows* rows, const Centres* centres) noexcept nogil:
    """Refuses rows and centres that are all so small that every distance would be zero."""
    cdef Py_ssize_t j
    for j in range(centres.count):
        if job.status != OK or norm_of(centres, j) >= SMALLEST_SQUARE:
            return
    measure(job, rows, centres, NULL, NULL)
