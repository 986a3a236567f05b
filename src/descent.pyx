"""The steps from which a search is built: a fast way downhill, a survey of the rows, and a jump to given labels.

A search edits labels, never centres, so the sums stay up to date from the rows that move, and give the inertia.
"""
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from kmeans_c._core.job cimport OK, Job, allocate
from kmeans_c._core.lloyd cimport Iteration, Outcome, iterate, relabel
from kmeans_c._core.means cimport update_means
from kmeans_c._core.nearest cimport Rivals, find_rivals
from kmeans_c._core.packing cimport pack
from kmeans_c._core.reference cimport measure
from kmeans_c._core.rows cimport Rows, pass_cycles, weight_of
from kmeans_c._core.screen cimport Block, Screen, narrow_rows, open_block, screen_cycles
from kmeans_c._core.sums cimport Sums, list_moves
from kmeans_c._core.threads cimport run_tasks, stopped
from kmeans_c._core.tiles cimport PANEL, pieces, tiles

cdef enum:
    SURVEY_STEPS = 4  # what a survey takes from the budget
    MOST_CLOSING_STEPS = 100
    HORIZON = 6  # a descent gives up once this many more steps like its last would not reach the target

# Going nearly twice the way to each mean (Jancey, 1966) still cannot raise the inertia, and saves steps.
cdef double OVERSHOOT = 0.95
# Terms this many times the inertia leave it about seven digits.
cdef double MOST_CANCELLED = 1e9


cdef void measure_afresh(Descent* descent, double lag) noexcept nogil:
    cdef const Sums* sums = &descent.iteration.sums
    descent.peak = measure(descent.job, descent.rows, sums.centres, sums.counted, NULL)
    descent.inertia = descent.peak - lag
    if not descent.peak <= MOST_CANCELLED * descent.inertia:
        descent.inertia, descent.peak = descent.peak, INFINITY


cdef void move_centres(Descent* descent, double overshoot) noexcept nogil:
    """The inertia falls by as much as the means' pulls rise."""
    cdef Sums* sums = &descent.iteration.sums
    cdef double pull, lag = 0
    cdef Py_ssize_t j
    sums.overshoot = overshoot
    descent.shift = update_means(sums)
    descent.gain = 0
    descent.spent += 1
    for j in range(descent.k):
        if sums.pulls[j] != descent.pulls[j]:
            # A mean's rounding goes by its distance from zero, not from the origin.
            pull = max(sums.pulls[j], descent.pulls[j])
            descent.peak = max(descent.peak, pull + sqrt(pull) * sqrt(sums.masses[j]) * descent.remoteness)
            descent.inertia -= sums.pulls[j] - descent.pulls[j]
            descent.pulls[j] = sums.pulls[j]
        descent.gain += sums.gains[j]
        lag += sums.lags[j]
        if descent.drifts[j] > 0:
            descent.drifts[j] += 2 * sqrt(descent.drifts[j]) * sqrt(sums.shifts[j])
        descent.drifts[j] += sums.shifts[j]
    # Rows that lie far apart, beside their clusters' size, take the digits of the running total.
    if not descent.peak <= MOST_CANCELLED * descent.inertia < INFINITY:
        measure_afresh(descent, lag)


cdef void land(Descent* descent) noexcept nogil:
    """Puts each centre on its mean."""
    if descent.job.status == OK:
        move_centres(descent, 0)


cdef void open_descent(Descent* descent, Iteration* iteration, bint labelled) noexcept nogil:
    """Takes over an iteration that has ended, or one that has not yet `labelled` its rows."""
    cdef Job* job = iteration.sums.job
    cdef const Rows* rows = iteration.sums.rows
    descent.job, descent.rows, descent.iteration = job, rows, iteration
    descent.k, descent.spent, descent.inertia, descent.peak = iteration.sums.centres.count, 0, 0, INFINITY
    descent.pulls = <double*>allocate(job, descent.k, sizeof(double))
    descent.drifts = <double*>allocate(job, descent.k, sizeof(double))
    descent.kept = <int32_t*>allocate(job, rows.blocks * rows.block_rows, sizeof(int32_t))
    descent.standings = <Standing*>allocate(job, rows.data.count, sizeof(Standing))
    if job.status != OK:
        return
    descent.remoteness = 0 if rows.data.sparse else sqrt(tiles.squared_norm(iteration.sums.origin, rows.data.columns))
    if not labelled:
        relabel(iteration, NULL)
    land(descent)


cdef void take_step(Descent* descent) noexcept nogil:
    relabel(descent.iteration, descent.drifts)
    memset(descent.drifts, 0, descent.k * sizeof(double))
    move_centres(descent, OVERSHOOT)


cdef bint descend(Descent* descent, double target, double precision, Py_ssize_t most_steps) noexcept nogil:
    """Whether the inertia gets below `target`. It stops once a step gains under `precision`."""
    cdef Py_ssize_t step
    for step in range(most_steps):
        if descent.job.status != OK:
            return False
        take_step(descent)
        if not descent.gain > precision:
            break
        if step > 0 and descent.inertia - HORIZON * descent.gain > target:
            break
    return descent.job.status == OK and descent.inertia < target


cdef void survey_task(void* context, Py_ssize_t index, int thread) noexcept nogil:
    cdef Descent* descent = <Descent*>context
    cdef const Screen* screen = descent.iteration.search.packed.screen
    cdef Block block = open_block(screen, index, thread)
    cdef Rivals rivals
    cdef Py_ssize_t panel, first, i
    cdef double share, unit = 1 / descent.inertia
    narrow_rows(screen, &block, screen.in_order, block.count)
    for panel in range(pieces(block.count, PANEL)):
        if panel % 4 == 3 and stopped(descent.job, thread):
            return
        first = block.first + panel * PANEL
        find_rivals(&descent.iteration.search, &block, panel * PANEL, descent.kept + first, &rivals)
        for i in range(min(PANEL, block.count - panel * PANEL)):
            share = weight_of(descent.rows, first + i) * unit
            descent.standings[first + i] = Standing(
                <float>(share * rivals.own_distance[i]), <float>min(share * rivals.distance[i], 1e30), rivals.label[i])


cdef void survey(Descent* descent) noexcept nogil:
    """Keeps the partition as it stands, and measures each row against its centre and its rival."""
    cdef const Rows* rows = descent.rows
    descent.kept_inertia = descent.inertia
    descent.spent += SURVEY_STEPS
    memcpy(descent.kept, descent.iteration.sums.counted, rows.data.count * sizeof(int32_t))
    pack(&descent.iteration.search.packed)
    run_tasks(descent.job, survey_task, descent, rows.blocks,
              rows.data.count * screen_cycles(&rows.data, descent.k) + 2 * pass_cycles(rows))


cdef void adopt_task(void* context, Py_ssize_t block, int thread) noexcept nogil:
    cdef Descent* descent = <Descent*>context
    list_moves(&descent.iteration.sums, block, descent.kept + block * descent.iteration.sums.rows.block_rows)


cdef void adopt_kept(Descent* descent) noexcept nogil:
    """Jumps to the kept labels, which may have been edited, and puts each centre on its mean."""
    run_tasks(descent.job, adopt_task, descent, descent.rows.blocks, 0.5 * descent.rows.data.count)
    land(descent)


cdef Outcome close_descent(Descent* descent, Py_ssize_t max_iter) noexcept nogil:
    """Runs down to the iteration's own tolerance, and ends with plain Lloyd steps."""
    cdef Py_ssize_t _step
    for _step in range(min(max_iter, MOST_CLOSING_STEPS)):
        if descent.job.status != OK or descent.shift <= 4 * descent.iteration.tolerance:
            break
        take_step(descent)
    descent.iteration.sums.overshoot = 0
    return iterate(descent.iteration, descent.drifts, max_iter)
