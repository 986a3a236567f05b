"""Weighted sums, new centres and empty clusters.

The rows are cut into stripes by their shape alone, and each cluster's sum within a stripe is taken by one
task, in row order. So the number of threads cannot change a bit.
"""
from libc.float cimport DBL_EPSILON
from libc.math cimport fabs
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from kmeans_c._core.centres cimport Centres, Compensated, Walk, add_exactly, centre_of, finish_centre
from kmeans_c._core.centres cimport next_column, open_centres, support_column, walk_centre
from kmeans_c._core.job cimport OK, Job, allocate, free_since
from kmeans_c._core.reference cimport distance, measure, sits_on
from kmeans_c._core.rows cimport MOST_BLOCK_ROWS, Row, Rows, block_size, pass_cycles, prefetch_row, read_row, rows_ahead, weight_of
from kmeans_c._core.threads cimport run_tasks, stopped, worth_threads
from kmeans_c._core.tiles cimport FEW_COLUMNS, padded, pieces, tiles


cdef enum:
    NOWHERE = -1
    MOST_STRIPES = 32
    ROWS_PER_TALLY = 256  # so that merging the stripes stays cheap beside a step
    QUEUE = 32

# Compensated sums are good to 1e-32 of what passed through them, so this leaves every digit of a mean.
cdef double MOST_PASSED = 1e9


cdef inline Tally* tally_of(const Means* means, Py_ssize_t stripe, Py_ssize_t j) noexcept nogil:
    return <Tally*>(means.tallies + (stripe * means.centres.count + j) * means.tally_bytes)


cdef inline double* sums_of(const Tally* tally) noexcept nogil:
    return <double*>(<char*>tally + 64)


cdef void open_means(Job* job, Means* means, const Rows* rows, Centres* centres, bint single) noexcept nogil:
    cdef Py_ssize_t k = centres.count, slots = rows.blocks * rows.block_rows
    means.job, means.rows, means.centres, means.single, means.used = job, rows, centres, single, False
    # Sparse centres have one record of their support, so one task must own each.
    means.stripes = 1 if centres.sparse else max(1, min(rows.data.count // (ROWS_PER_TALLY * k), MOST_STRIPES, rows.blocks))
    # A sparse row touches scattered sums, so each has its error beside it.
    means.errors_at = 1 if centres.sparse else padded(centres.columns, 8 if centres.columns > 4 else 4)
    means.tally_bytes = 64 + 2 * padded(centres.columns, 8 if centres.columns > 4 else 4) * sizeof(double)
    means.tallies = <char*>allocate(job, means.stripes * k, means.tally_bytes)
    means.counted = <int32_t*>allocate(job, slots, sizeof(int32_t))
    means.moves = <Move*>allocate(job, slots, sizeof(Move))
    means.move_counts = <Py_ssize_t*>allocate(job, rows.blocks, sizeof(Py_ssize_t))
    means.shifts = <double*>allocate(job, k, sizeof(double))


cdef void clear_task(void* context, Py_ssize_t index, int thread) noexcept nogil:
    cdef Means* means = <Means*>context
    memset(tally_of(means, 0, index), 0, means.tally_bytes)


cdef void clear_tallies(Means* means) noexcept nogil:
    cdef Py_ssize_t count = means.stripes * means.centres.count
    if means.used:
        run_tasks(means.job, clear_task, means, count, 0.1 * count * means.tally_bytes)
    means.used = True


cdef void reset_means(Means* means) noexcept nogil:
    """Takes every row out of its cluster."""
    clear_tallies(means)
    memset(means.counted, NOWHERE, means.rows.data.count * sizeof(int32_t))


cdef void list_moves(Means* means, Py_ssize_t block, const int32_t* labels) noexcept nogil:
    """Notes which rows of a block changed cluster. Rows of no weight never count."""
    cdef Py_ssize_t i, id, first = block * means.rows.block_rows, count = 0
    cdef int32_t* counted = means.counted + first
    cdef int32_t ids[MOST_BLOCK_ROWS]
    for i in range(tiles.list_changed(counted, labels + first, block_size(means.rows, block), ids)):
        id = ids[i]
        means.moves[first + count] = Move(<int32_t>id, counted[id], labels[first + id])
        counted[id] = labels[first + id]
        count += weight_of(means.rows, first + id) > 0
    means.move_counts[block] = count


cdef Py_ssize_t count_moves(const Means* means) noexcept nogil:
    cdef Py_ssize_t block, count = 0
    for block in range(means.rows.blocks):
        count += means.move_counts[block]
    return count


cdef inline void add_row(Means* means, Py_ssize_t stripe, Py_ssize_t j, const Row* row, double weight) noexcept nogil:
    """Adds a row to a cluster, or with a negative weight takes it out."""
    cdef Tally* tally = tally_of(means, stripe, j)
    cdef double* sums = sums_of(tally)
    cdef double* errors = sums + means.errors_at
    cdef Py_ssize_t i, done = 0
    cdef double size = 0
    if means.centres.sparse:
        for i in range(row.length):
            add_exactly(sums + 2 * <Py_ssize_t>row.columns[i], errors + 2 * <Py_ssize_t>row.columns[i], weight * row.values[i])
            support_column(means.centres, j, row.columns[i])
            size += fabs(weight * row.values[i])
    else:
        if row.length >= FEW_COLUMNS:
            done = row.length - row.length % FEW_COLUMNS
            size = tiles.accumulate(row.values, weight, done, sums, errors)
        for i in range(done, row.length):
            add_exactly(sums + i, errors + i, weight * row.values[i])
            size += fabs(weight * row.values[i])
    add_exactly(&tally.weight.sum, &tally.weight.error, weight)
    tally.count += 1 if weight > 0 else -1
    tally.size += size if weight > 0 else -size
    tally.size_passed += size
    tally.weight_passed += fabs(weight)
    tally.touched = True


cdef struct Change:
    Py_ssize_t row
    int32_t source, target  # NOWHERE if it is another task's


cdef inline void apply_change(Means* means, const Rows* rows, Py_ssize_t stripe, Change change,
                              int thread) noexcept nogil:
    cdef Row row = read_row(rows, change.row, thread)
    if change.source != NOWHERE:
        add_row(means, stripe, change.source, &row, -weight_of(rows, change.row))
    if change.target != NOWHERE:
        add_row(means, stripe, change.target, &row, weight_of(rows, change.row))


cdef void move_task(void* context, Py_ssize_t index, int thread) noexcept nogil:
    """Applies one stripe's moves to one share of the clusters."""
    cdef Means means = (<Means*>context)[0]
    cdef Rows rows = means.rows[0]
    cdef Py_ssize_t stripe = index // means.shares, share = index % means.shares
    cdef Py_ssize_t low = share * means.centres.count // means.shares
    cdef size_t width = (share + 1) * means.centres.count // means.shares - low
    cdef size_t queued = 0, applied = 0, ahead = min(rows_ahead(&rows), QUEUE - 1)
    cdef Py_ssize_t block, first, m
    cdef Change queue[QUEUE]  # changes wait here while their rows come from memory
    cdef Change change
    for block in range(stripe * rows.blocks // means.stripes, (stripe + 1) * rows.blocks // means.stripes):
        if block % 16 == 15 and stopped(means.job, thread):
            return
        first = block * rows.block_rows
        for m in range(first, first + means.move_counts[block]):
            change = Change(first + means.moves[m].id, means.moves[m].source, means.moves[m].target)
            if <size_t>(change.source - low) >= width:
                change.source = NOWHERE
            if <size_t>(change.target - low) >= width:
                change.target = NOWHERE
            if change.source == change.target:
                continue
            prefetch_row(&rows, change.row)
            queue[queued % QUEUE] = change
            queued += 1
            if queued > ahead:
                apply_change(&means, &rows, stripe, queue[applied % QUEUE], thread)
                applied += 1
    for applied in range(applied, queued):
        apply_change(&means, &rows, stripe, queue[applied % QUEUE], thread)


cdef void apply_moves(Means* means) noexcept nogil:
    cdef double cycles = 4 * pass_cycles(means.rows) * count_moves(means) / means.rows.data.count
    means.shares = 1
    if worth_threads(means.job, cycles) and means.stripes < means.job.threads:
        means.shares = min(means.centres.count, pieces(2 * means.job.threads, means.stripes))
    run_tasks(means.job, move_task, means, means.stripes * means.shares, cycles)
    memset(means.move_counts, 0, means.rows.blocks * sizeof(Py_ssize_t))


cdef Tally merged_tally(const Means* means, Py_ssize_t j) noexcept nogil:
    cdef Tally total = tally_of(means, 0, j)[0]
    cdef const Tally* part
    cdef Py_ssize_t stripe
    for stripe in range(1, means.stripes):
        part = tally_of(means, stripe, j)
        total.count += part.count
        total.touched |= part.touched
        add_exactly(&total.weight.sum, &total.weight.error, part.weight.sum)
        total.weight.error += part.weight.error
        total.size += part.size
        total.size_passed += part.size_passed
        total.weight_passed += part.weight_passed
    return total


cdef inline double merged_sum(const Means* means, Py_ssize_t j, Py_ssize_t column) noexcept nogil:
    cdef const double* sums = sums_of(tally_of(means, 0, j)) + (2 * column if means.centres.sparse else column)
    cdef Compensated total = Compensated(sums[0], sums[means.errors_at])
    cdef Py_ssize_t stripe
    for stripe in range(1, means.stripes):
        sums = sums_of(tally_of(means, stripe, j)) + column
        add_exactly(&total.sum, &total.error, sums[0])
        total.error += sums[means.errors_at]
    return total.sum + total.error


cdef Py_ssize_t farthest(const double* distances, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i, best = 0
    for i in range(count):
        if distances[i] > distances[best]:
            best = i
    return best


cdef bint refill(Means* means, Py_ssize_t empty, double* distances, double* block_peaks) noexcept nogil:
    """Gives a cluster the farthest row that can be spared, if there is one."""
    cdef const Rows* rows = means.rows
    cdef Py_ssize_t block, first, i, stripe, source
    cdef Row row
    while True:
        block = farthest(block_peaks, rows.blocks)
        if block_peaks[block] == 0:
            return False
        first = block * rows.block_rows
        i = first + farthest(distances + first, block_size(rows, block))
        distances[i] = 0
        block_peaks[block] = distances[first + farthest(distances + first, block_size(rows, block))]
        source = means.counted[i]
        if merged_tally(means, source).count > 1:
            stripe = ((block + 1) * means.stripes - 1) // rows.blocks
            row = read_row(rows, i, 0)
            add_row(means, stripe, source, &row, -weight_of(rows, i))
            add_row(means, stripe, empty, &row, weight_of(rows, i))
            means.counted[i] = <int32_t>empty
            return True


cdef struct Spares:
    const Means* means
    double* distances  # zero for a row that cannot refill a cluster
    double* block_peaks


cdef void spares_task(void* context, Py_ssize_t block, int thread) noexcept nogil:
    cdef Spares* spares = <Spares*>context
    cdef const Rows* rows = spares.means.rows
    cdef Py_ssize_t i, first = block * rows.block_rows
    cdef Row row
    for i in range(first, first + block_size(rows, block)):
        row = read_row(rows, i, thread)
        if weight_of(rows, i) > 0 and not sits_on(&row, spares.means.centres, spares.means.counted[i]):
            spares.distances[i] = distance(&row, spares.means.centres, spares.means.counted[i])
            spares.block_peaks[block] = max(spares.block_peaks[block], spares.distances[i])


cdef void refill_empty_clusters(Means* means) noexcept nogil:
    cdef Job* job = means.job
    cdef void* mark = job.allocations
    cdef Spares spares = Spares(means, NULL, NULL)
    cdef Py_ssize_t j
    for j in range(means.centres.count):
        if merged_tally(means, j).count:
            continue
        if spares.distances == NULL:
            spares.distances = <double*>allocate(job, means.rows.data.count, sizeof(double))
            spares.block_peaks = <double*>allocate(job, means.rows.blocks, sizeof(double))
            run_tasks(job, spares_task, &spares, means.rows.blocks, pass_cycles(means.rows))
        if stopped(job, 0) or not refill(means, j, spares.distances, spares.block_peaks):
            break
    free_since(job, mark)


cdef bint may_have_drifted(const Means* means) noexcept nogil:
    cdef Py_ssize_t j
    cdef Tally tally
    for j in range(means.centres.count):
        tally = merged_tally(means, j)
        if tally.count and (tally.size_passed > MOST_PASSED * tally.size
                            or tally.weight_passed > MOST_PASSED * tally.weight.sum):
            return True
    return False


cdef void sum_afresh(Means* means) noexcept nogil:
    cdef void* mark = means.job.allocations
    cdef Py_ssize_t block, slots = means.rows.blocks * means.rows.block_rows
    cdef int32_t* labels = <int32_t*>allocate(means.job, slots, sizeof(int32_t))
    if labels != NULL:
        memcpy(labels, means.counted, slots * sizeof(int32_t))
        reset_means(means)
        for block in range(means.rows.blocks):
            list_moves(means, block, labels)
        apply_moves(means)
    free_since(means.job, mark)


cdef void mean_task(void* context, Py_ssize_t j, int thread) noexcept nogil:
    cdef Means means = (<Means*>context)[0]
    cdef Tally tally = merged_tally(&means, j)
    means.shifts[j] = 0
    if not tally.touched or tally.count == 0:
        return
    cdef double* centre = centre_of(means.centres, j)
    cdef double mean, gap, shift = 0, weight = tally.weight.sum + tally.weight.error
    cdef Walk walk = walk_centre(means.centres, j)
    cdef Py_ssize_t column, stripe
    while next_column(&walk, &column):
        mean = merged_sum(&means, j, column) / weight
        if means.single:
            mean = <float>mean
        gap = mean - centre[column]
        # A move within the mean's own rounding would make identical rows hop between twin centres.
        if not fabs(gap) <= 2 * DBL_EPSILON * fabs(centre[column]):
            centre[column] = mean
            shift += gap * gap
    means.shifts[j] = shift
    finish_centre(means.centres, j)
    for stripe in range(means.stripes):
        tally_of(&means, stripe, j).touched = False


cdef double update_means(Means* means) noexcept nogil:
    """Moves each centre to the mean of its rows, and returns the sum of the squared shifts."""
    cdef Py_ssize_t j, k = means.centres.count
    cdef double shift = 0
    apply_moves(means)
    refill_empty_clusters(means)
    if may_have_drifted(means):
        sum_afresh(means)
    run_tasks(means.job, mean_task, means, k,
              min(4.0 * means.stripes * k * means.centres.columns, 8 * pass_cycles(means.rows)))
    for j in range(k):
        shift += means.shifts[j]
    return shift


cdef double mean_variance(Means* means) noexcept nogil:
    """The weighted variance of the rows, averaged over the columns. The sums must be up to date."""
    cdef void* mark = means.job.allocations
    cdef double weight = 0, variance = 0
    cdef Py_ssize_t j, column
    cdef Centres overall
    cdef Walk walk
    open_centres(means.job, &overall, 1, &means.rows.data)
    if means.job.status == OK:
        for j in range(means.centres.count):
            weight += merged_tally(means, j).weight.sum
        for j in range(means.centres.count):
            walk = walk_centre(means.centres, j)
            while next_column(&walk, &column):
                overall.values[column] += merged_sum(means, j, column) / weight
                if overall.sparse:
                    support_column(&overall, 0, column)
        finish_centre(&overall, 0)
        variance = measure(means.job, means.rows, &overall, NULL, NULL) / weight / overall.columns
    free_since(means.job, mark)
    return variance
