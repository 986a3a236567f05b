"""Entry point: Lloyd steps up to the division, for callers who add up the steps of several parts of the data.

A step's result depends only on its centres. The bounds and sums that the last one left make it quicker.
"""
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from kmeans_c._core.centres cimport Centres, centre_of, finish_centre, support_column
from kmeans_c._core.job cimport OK, Job, Status, allocate, free_since
from kmeans_c._core.lloyd cimport Iteration, relabel
from kmeans_c._core.reference cimport check_scale, measure
from kmeans_c._core.rows cimport Matrix, open_rows, read_row, stored_values
from kmeans_c._core.runs cimport Options, make_room, open_fit, open_run
from kmeans_c._core.screen cimport screen_cycles
from kmeans_c._core.sums cimport Sums, apply_moves, merged_tally, totals_of, undo_drift
from kmeans_c._core.threads cimport limit_threads, run_tasks
from kmeans_c._core.tiles cimport Tally, Totals, tiles


cdef void open_stepper(Job* job, Stepper* stepper, const Matrix* data, const Options* options) noexcept nogil:
    stepper.options, stepper.begun = options[0], False
    limit_threads(job, data.count * screen_cycles(data, options.k) + stored_values(data))
    stepper.shifts = <double*>allocate(job, options.k, sizeof(double))
    open_fit(job, &stepper.fit, data, &stepper.options, NULL)


cdef void follow_task(void* context, Py_ssize_t j, int thread) noexcept nogil:
    """Moves a centre to where it is given."""
    cdef Stepper* stepper = <Stepper*>context
    cdef Centres* centres = &stepper.fit.centres
    cdef const double* goal = read_row(&stepper.given, j, thread).values
    cdef double* centre = centre_of(centres, j)
    cdef double shift = 0
    cdef bint moved = not stepper.begun
    cdef Py_ssize_t column
    for column in range(centres.columns):
        if goal[column] != centre[column]:
            shift += (goal[column] - centre[column]) * (goal[column] - centre[column])
            centre[column], moved = goal[column], True
            if centres.sparse:
                support_column(centres, j, column)
    stepper.shifts[j] = shift
    if moved:
        finish_centre(centres, j)


cdef void store_task(void* context, Py_ssize_t j, int thread) noexcept nogil:
    cdef Stepper* stepper = <Stepper*>context
    cdef const Sums* sums = &stepper.fit.iteration.sums
    cdef double* total = stepper.totals + j * sums.centres.columns
    cdef Tally tally = merged_tally(sums, j)
    cdef Totals totals = totals_of(sums, j)
    # Rows that came and went may have left some rounding behind.
    stepper.weights[j] = tally.weight.sum + tally.weight.error if tally.count else 0
    if tally.count:
        tiles.store_totals(&totals, total)
    else:
        memset(total, 0, totals.columns * sizeof(double))


cdef Status take_step(Stepper* stepper, const Matrix* given, int32_t* labels, double* totals, double* weights,
                      double* inertia) noexcept nogil:
    """Each centre's weighted sum of rows, and their weight. `labels` and `inertia` may be NULL."""
    cdef Job* job = stepper.fit.job
    cdef Iteration* iteration = &stepper.fit.iteration
    cdef void* mark = job.allocations
    stepper.totals, stepper.weights = totals, weights
    open_rows(job, &stepper.given, given)
    run_tasks(job, follow_task, stepper, given.count, 2 * stored_values(given))
    free_since(job, mark)
    check_scale(job, &stepper.fit.rows, &stepper.fit.centres)
    if not stepper.begun:
        make_room(&stepper.fit)
        open_run(&stepper.fit, &stepper.fit.screen)
    if job.status != OK:
        return job.status
    relabel(iteration, stepper.shifts if stepper.begun else NULL)
    stepper.begun = True
    apply_moves(&iteration.sums)
    undo_drift(&iteration.sums)
    run_tasks(job, store_task, stepper, given.count, 2 * iteration.sums.stripes * stored_values(given))
    if inertia != NULL:
        inertia[0] = measure(job, &stepper.fit.rows, &stepper.fit.centres, iteration.labels, NULL)
    if labels != NULL:
        memcpy(labels, iteration.labels, stepper.fit.rows.data.count * sizeof(int32_t))
    return job.status
