"""New centres from the sums, and rows for empty clusters."""
from libc.math cimport fabs, sqrt

from kmeans_c._core.centres cimport Centres, Walk, centre_of, finish_centre, next_column, norm_of, open_centres
from kmeans_c._core.centres cimport support_column, support_of, walk_centre
from kmeans_c._core.inspection cimport square_rows
from kmeans_c._core.job cimport OK, Job, allocate, free_since
from kmeans_c._core.reference cimport distance, measure, sits_on
from kmeans_c._core.rows cimport Row, Rows, block_size, pass_cycles, read_row, weight_of
from kmeans_c._core.sums cimport Sums, apply_moves, merged_tally, move_row, tally_of, totals_of, undo_drift
from kmeans_c._core.threads cimport run_tasks, stopped
from kmeans_c._core.tiles cimport Aim, Products, Shift, Tally, Totals, tiles


cdef Py_ssize_t farthest(const double* distances, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i, best = 0
    for i in range(count):
        if distances[i] > distances[best]:
            best = i
    return best


cdef bint refill(Sums* sums, Py_ssize_t empty, double* distances, double* block_peaks) noexcept nogil:
    """Gives a cluster the farthest row that can be spared, if there is one."""
    cdef const Rows* rows = sums.rows
    cdef Py_ssize_t block, first, i
    while True:
        block = farthest(block_peaks, rows.blocks)
        if block_peaks[block] == 0:
            return False
        first = block * rows.block_rows
        i = first + farthest(distances + first, block_size(rows, block))
        distances[i] = 0
        block_peaks[block] = distances[first + farthest(distances + first, block_size(rows, block))]
        if merged_tally(sums, sums.counted[i]).count > 1:
            move_row(sums, i, empty)
            return True


cdef struct Spares:
    const Sums* sums
    double* distances  # zero for a row that cannot refill a cluster
    double* block_peaks


cdef void spares_task(void* context, Py_ssize_t block, int thread) noexcept nogil:
    cdef Spares* spares = <Spares*>context
    cdef const Rows* rows = spares.sums.rows
    cdef Py_ssize_t i, first = block * rows.block_rows
    cdef Row row
    for i in range(first, first + block_size(rows, block)):
        row = read_row(rows, i, thread)
        if weight_of(rows, i) > 0 and not sits_on(&row, spares.sums.centres, spares.sums.counted[i]):
            spares.distances[i] = distance(&row, spares.sums.centres, spares.sums.counted[i])
            spares.block_peaks[block] = max(spares.block_peaks[block], spares.distances[i])


cdef void refill_empty_clusters(Sums* sums) noexcept nogil:
    cdef Job* job = sums.job
    cdef void* mark = job.allocations
    cdef Spares spares = Spares(sums, NULL, NULL)
    cdef Py_ssize_t j
    for j in range(sums.centres.count):
        if merged_tally(sums, j).count:
            continue
        if spares.distances == NULL:
            spares.distances = <double*>allocate(job, sums.rows.data.count, sizeof(double))
            spares.block_peaks = <double*>allocate(job, sums.rows.blocks, sizeof(double))
            run_tasks(job, spares_task, &spares, sums.rows.blocks, pass_cycles(sums.rows))
        if stopped(job, 0) or not refill(sums, j, spares.distances, spares.block_peaks):
            break
    free_since(job, mark)


# For unit centres: the length of a cluster's mean, and of its direction once that has overshot.
cdef struct Lengths:
    double mean, goal


cdef Products products_of(const Sums* sums, Py_ssize_t j, double weight, bint with_centre) noexcept nogil:
    cdef Totals totals = totals_of(sums, j)
    return tiles.mean_products(&totals, 1 / weight, centre_of(sums.centres, j) if with_centre else NULL,
                               support_of(sums.centres, j))


cdef Lengths measure_mean(const Sums* sums, Py_ssize_t j, double weight, double overshoot) noexcept nogil:
    cdef Products products = products_of(sums, j, weight, overshoot != 0)
    # Rows that all point one way keep their digits.
    cdef double length = 1 if fabs(products.mean - 1) < 1e-15 else sqrt(products.mean)
    return Lengths(length, sqrt((1 + overshoot) * (1 + overshoot - 2 * overshoot * products.both / length)
                                + overshoot * overshoot * products.centre))


cdef Shift move_centre(const Sums* sums, Py_ssize_t j, Aim aim) noexcept nogil:
    cdef Totals totals = totals_of(sums, j)
    cdef Shift shift = tiles.move_centre(&totals, &aim, centre_of(sums.centres, j), support_of(sums.centres, j))
    finish_centre(sums.centres, j)
    return shift


cdef void mean_task(void* context, Py_ssize_t j, int thread) noexcept nogil:
    cdef Sums sums = (<Sums*>context)[0]
    cdef Tally tally = merged_tally(&sums, j)
    cdef bint lagging = sums.lags[j] > 0
    sums.shifts[j] = sums.gains[j] = sums.lags[j] = 0
    if tally.count == 0:
        sums.pulls[j] = 0
    if not (tally.touched or lagging) or tally.count == 0:
        return
    # A cluster that kept its rows lands on its mean.
    cdef double overshoot = sums.overshoot if tally.touched else 0, weight = tally.weight.sum + tally.weight.error
    cdef Lengths lengths = measure_mean(&sums, j, weight, overshoot) if sums.rows.data.cosine else Lengths(1, 1)
    cdef double mass = weight * lengths.mean
    cdef Shift shift = Shift(0, 0, 0, 0)
    cdef Py_ssize_t stripe
    # Unit rows that cancel out have no direction, so any centre serves them alike.
    if not lengths.mean < 1e-100:
        shift = move_centre(&sums, j, Aim(mass, overshoot, 1 / lengths.goal, sums.single, sums.origin))
    sums.shifts[j], sums.masses[j] = shift.moved, mass
    sums.gains[j], sums.lags[j] = mass * shift.before, mass * shift.after if overshoot else 0
    sums.pulls[j] = mass * (2 if sums.rows.data.cosine else shift.reach)
    for stripe in range(sums.stripes):
        tally_of(&sums, stripe, j).touched = False


cdef void move_to_means(Sums* sums) noexcept nogil:
    """The listed moves must have been applied. A centre with no rows stays."""
    cdef Py_ssize_t k = sums.centres.count
    run_tasks(sums.job, mean_task, sums, k,
              min(4.0 * sums.stripes * k * sums.centres.columns, 8 * pass_cycles(sums.rows)))


cdef double update_means(Sums* sums) noexcept nogil:
    """Moves each centre to the mean of its rows, and returns the sum of the squared shifts."""
    cdef Py_ssize_t j
    cdef double shift = 0
    apply_moves(sums)
    refill_empty_clusters(sums)
    undo_drift(sums)
    move_to_means(sums)
    for j in range(sums.centres.count):
        shift += sums.shifts[j]
    return shift


cdef double error_less_norms(const Sums* sums, Py_ssize_t j) noexcept nogil:
    """A cluster's inertia, less the weighted sum of its rows' squared lengths."""
    cdef Tally tally = merged_tally(sums, j)
    cdef double weight = tally.weight.sum + tally.weight.error
    cdef Products products = products_of(sums, j, weight, True)
    return weight * (products.centre - 2 * products.both)


cdef void average_centres(const Centres* centres, const double* shares, Centres* overall) noexcept nogil:
    cdef Py_ssize_t j, column, anchor = 0
    cdef double base, offset
    cdef Walk walk
    for j in range(centres.count):
        anchor = j if shares[j] > shares[anchor] else anchor
        walk = walk_centre(centres, j)
        while centres.sparse and next_column(&walk, &column):
            overall.values[column] += shares[j] * centre_of(centres, j)[column]
            support_column(overall, 0, column)
    # Offsets from one centre keep a huge constant column exact, whose rounding would pass for variance.
    walk = walk_centre(centres, anchor)
    while next_column(&walk, &column):
        base, offset = centre_of(centres, anchor)[column], 0
        for j in range(centres.count):
            offset += shares[j] * (centre_of(centres, j)[column] - base)
        overall.values[column] = base + offset
    finish_centre(overall, 0)


cdef double spread_from_lengths(Sums* sums, const Centres* mean, double weight) noexcept nogil:
    """The rows' mean squared distance from their mean, with no look at their columns; or 0, if it would cancel."""
    cdef double* squares = <double*>allocate(sums.job, sums.rows.data.count, sizeof(double))
    cdef double square = 0
    cdef Py_ssize_t i
    if square_rows(sums.job, sums.rows, squares) != OK:
        return 0
    for i in range(sums.rows.data.count):
        square += weight_of(sums.rows, i) / weight * squares[i]
    return square - norm_of(mean, 0) if 1e-100 < square < 1e100 and 2 * norm_of(mean, 0) < square else 0


cdef double mean_variance(Sums* sums) noexcept nogil:
    """The weighted variance of the rows, averaged over the columns. The centres must be up to date."""
    cdef void* mark = sums.job.allocations
    cdef Py_ssize_t j, k = sums.centres.count
    cdef double* shares = <double*>allocate(sums.job, k, sizeof(double))
    cdef double weight = 0, spread = 0
    cdef Centres overall
    open_centres(sums.job, &overall, 1, &sums.rows.data)
    if sums.job.status == OK:
        for j in range(k):
            shares[j] = merged_tally(sums, j).weight.sum + merged_tally(sums, j).weight.error
            weight += shares[j]
        for j in range(k):
            shares[j] /= weight
        average_centres(sums.centres, shares, &overall)
        if overall.sparse and not sums.rows.data.cosine:
            spread = spread_from_lengths(sums, &overall, weight)
        spread = spread or measure(sums.job, sums.rows, &overall, NULL, NULL) / weight
    free_since(sums.job, mark)
    return spread / overall.columns
