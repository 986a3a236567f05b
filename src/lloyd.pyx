"""Lloyd's iteration: the one loop, whichever way the rows are labelled."""
from libc.stdint cimport int32_t

from kmeans_c._core.centres cimport Centres
from kmeans_c._core.elkan cimport note_moves, open_bounds, relabel_block
from kmeans_c._core.job cimport OK, SETTLED, STEPPED, WITHIN_TOLERANCE, Job, allocate, report
from kmeans_c._core.means cimport mean_variance, update_means
from kmeans_c._core.nearest cimport label_block, open_search
from kmeans_c._core.packing cimport pack
from kmeans_c._core.reference cimport measure
from kmeans_c._core.screen cimport Block, Screen, open_block, screen_cycles
from kmeans_c._core.sums cimport Sums, count_moves, list_moves, open_sums
from kmeans_c._core.threads cimport run_tasks, step_is_due


cdef void open_iteration(Iteration* iteration, const Screen* screen, Centres* centres, bint single,
                         int group_size, double tol) noexcept nogil:
    """A group size of 0 keeps no bounds."""
    open_search(&iteration.search, screen, centres)
    open_sums(screen.job, &iteration.sums, screen.rows, centres, single)
    iteration.sums.origin = NULL if centres.sparse else screen.frame.origins
    iteration.bounded = group_size > 0
    if iteration.bounded:
        open_bounds(&iteration.bounds, &iteration.search, group_size)
    iteration.labels = <int32_t*>allocate(screen.job, screen.rows.blocks * screen.rows.block_rows, sizeof(int32_t))
    iteration.by_weight, iteration.tol, iteration.tolerance = False, tol, -1 if tol > 0 else 0


cdef void relabel_task(void* context, Py_ssize_t index, int thread) noexcept nogil:
    cdef Iteration* iteration = <Iteration*>context
    cdef Block block = open_block(iteration.search.packed.screen, index, thread)
    if iteration.bounded:
        relabel_block(&iteration.bounds, &block, iteration.labels)
    else:
        label_block(&iteration.search, &block, iteration.labels)
    list_moves(&iteration.sums, index, iteration.labels + block.first)


cdef Py_ssize_t relabel(Iteration* iteration, const double* shifts) noexcept nogil:
    """Gives each row its nearest centre, and returns how many moved. The last moves must have been applied.

    `shifts` are at least the centres' squared moves since the last call, or NULL if this is the first.
    """
    cdef Sums* sums = &iteration.sums
    pack(&iteration.search.packed)
    if iteration.bounded:
        note_moves(&iteration.bounds, shifts)
    run_tasks(sums.job, relabel_task, iteration, sums.rows.blocks,
              sums.rows.data.count * screen_cycles(&sums.rows.data, sums.centres.count))
    return count_moves(sums)


cdef double inertia_of(Iteration* iteration) noexcept nogil:
    cdef Sums* sums = &iteration.sums
    return measure(sums.job, sums.rows, sums.centres, iteration.labels, NULL)


cdef inline void report_step(Iteration* iteration, Py_ssize_t step) noexcept nogil:
    if step_is_due(iteration.sums.job):
        report(iteration.sums.job, STEPPED, step, inertia_of(iteration), 0)


cdef double weighted_shift(const Sums* sums) noexcept nogil:
    """What the last update took off a row's squared distance, on average."""
    cdef Py_ssize_t j
    cdef double shift = 0, mass = 0
    for j in range(sums.centres.count):
        shift += sums.masses[j] * sums.shifts[j]
        mass += sums.masses[j]
    return shift / mass


cdef Outcome converge(Iteration* iteration, const double* shifts, Py_ssize_t max_iter) noexcept nogil:
    """Runs from the centres as they stand, and ends with the labels up to date. `shifts` are as for `relabel`."""
    cdef Sums* sums = &iteration.sums
    cdef Job* job = sums.job
    cdef Py_ssize_t step, moved
    cdef double shift
    relabel(iteration, shifts)
    for step in range(max_iter):
        report_step(iteration, step)
        shift = update_means(sums)
        if iteration.by_weight:
            shift = weighted_shift(sums)
        if iteration.tolerance < 0:
            iteration.tolerance = iteration.tol * mean_variance(sums)
        moved = relabel(iteration, sums.shifts)
        if job.status != OK:
            break
        if shift <= iteration.tolerance:
            report(job, WITHIN_TOLERANCE, step, shift, iteration.tolerance)
            return Outcome(0, step + 1, True)
        if moved == 0:
            # scikit-learn counts the step that finds nothing to do.
            if step + 1 < max_iter:
                step += 1
                report_step(iteration, step)
            report(job, SETTLED, step, 0, 0)
            return Outcome(0, step + 1, True)
    return Outcome(0, max_iter, False)


cdef Outcome iterate(Iteration* iteration, const double* shifts, Py_ssize_t max_iter) noexcept nogil:
    """As `converge`, with a closing pass for the inertia."""
    cdef Outcome outcome = converge(iteration, shifts, max_iter)
    outcome.inertia = inertia_of(iteration)
    return outcome
