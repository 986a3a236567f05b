"""Lloyd's iteration: the one loop, whichever way the rows are labelled."""
from libc.stdint cimport int32_t

from kmeans_c._core.centres cimport Centres
from kmeans_c._core.elkan cimport note_moves, open_bounds, relabel_block
from kmeans_c._core.job cimport OK, SETTLED, STEPPED, WITHIN_TOLERANCE, Job, allocate, report
from kmeans_c._core.means cimport count_moves, list_moves, mean_variance, open_means, reset_means, update_means
from kmeans_c._core.nearest cimport label_block, open_search
from kmeans_c._core.reference cimport measure
from kmeans_c._core.rows cimport Rows
from kmeans_c._core.screen cimport Block, Screen, open_block, pack, screen_cycles
from kmeans_c._core.threads cimport run_tasks


cdef void open_iteration(Iteration* iteration, const Screen* screen, Centres* centres, bint single,
                         int group_size, double tol) noexcept nogil:
    """A group size of 0 keeps no bounds."""
    open_search(&iteration.search, screen, centres)
    open_means(screen.job, &iteration.means, screen.rows, centres, single)
    iteration.bounded = group_size > 0
    if iteration.bounded:
        open_bounds(&iteration.bounds, &iteration.search, group_size)
    iteration.labels = <int32_t*>allocate(screen.job, screen.rows.blocks * screen.rows.block_rows, sizeof(int32_t))
    iteration.tol, iteration.tolerance = tol, -1 if tol > 0 else 0


cdef void relabel_task(void* context, Py_ssize_t index, int thread) noexcept nogil:
    cdef Iteration* iteration = <Iteration*>context
    cdef Block block = open_block(iteration.search.packed.screen, index, thread)
    if iteration.bounded:
        relabel_block(&iteration.bounds, &block, iteration.labels)
    else:
        label_block(&iteration.search, &block, iteration.labels)
    list_moves(&iteration.means, index, iteration.labels)


cdef Py_ssize_t relabel(Iteration* iteration, const double* shifts) noexcept nogil:
    """Gives each row its nearest centre, and returns how many moved."""
    cdef Means* means = &iteration.means
    pack(&iteration.search.packed)
    if iteration.bounded:
        note_moves(&iteration.bounds, shifts)
    run_tasks(means.job, relabel_task, iteration, means.rows.blocks,
              means.rows.data.count * screen_cycles(&means.rows.data, means.centres.count))
    return count_moves(means)


cdef double inertia_of(Iteration* iteration) noexcept nogil:
    cdef Means* means = &iteration.means
    return measure(means.job, means.rows, means.centres, iteration.labels, NULL)


cdef inline void report_step(Iteration* iteration, Py_ssize_t step) noexcept nogil:
    if iteration.means.job.verbose:
        report(iteration.means.job, STEPPED, step, inertia_of(iteration), 0)


cdef Outcome iterate(Iteration* iteration, Py_ssize_t max_iter) noexcept nogil:
    """Runs from the centres as they stand. The labels always end up to date with the centres."""
    cdef Means* means = &iteration.means
    cdef Job* job = means.job
    cdef Py_ssize_t step, moved
    cdef double shift
    reset_means(means)
    relabel(iteration, NULL)
    for step in range(max_iter):
        report_step(iteration, step)
        shift = update_means(means)
        if iteration.tolerance < 0:
            iteration.tolerance = iteration.tol * mean_variance(means)
        moved = relabel(iteration, means.shifts)
        if job.status != OK:
            break
        if shift <= iteration.tolerance:
            report(job, WITHIN_TOLERANCE, step, shift, iteration.tolerance)
            return Outcome(inertia_of(iteration), step + 1, True)
        if moved == 0:
            # scikit-learn counts the step that finds nothing to do.
            if step + 1 < max_iter:
                step += 1
                report_step(iteration, step)
            report(job, SETTLED, step, 0, 0)
            return Outcome(inertia_of(iteration), step + 1, True)
    return Outcome(inertia_of(iteration), max_iter, False)
