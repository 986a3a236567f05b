"""What the runs of one fit share: the settings, the tables that outlast a run, and the best result so far."""
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from kmeans_c._core.centres cimport load_centres, open_centres, place_centres, round_centre, store_centres
from kmeans_c._core.elkan cimport choose_group_size
from kmeans_c._core.job cimport OK, Job, allocate, free_since
from kmeans_c._core.lloyd cimport Outcome, open_iteration
from kmeans_c._core.rows cimport Matrix, dense_matrix, open_rows
from kmeans_c._core.screen cimport Screen, open_screen
from kmeans_c._core.seeding cimport default_trials, seed_greedily, seed_randomly
from kmeans_c._core.tiles cimport FLOAT32, FLOAT64


cdef void open_fit(Job* job, Fit* fit, const Matrix* data, const Options* options, Model* model) noexcept nogil:
    fit.job, fit.options, fit.model, fit.state = job, options, model, options.seed
    fit.tolerance = options.tol * options.variance if options.variance > 0 else -1
    open_rows(job, &fit.rows, data)
    open_centres(job, &fit.centres, options.k, data)
    fit.screen_mark, fit.iteration_mark = job.allocations, NULL


cdef void drop_screen(Fit* fit) noexcept nogil:
    """Frees all but the centres."""
    free_since(fit.job, fit.screen_mark)
    fit.iteration_mark, fit.at_best = NULL, False


cdef void make_room(Fit* fit) noexcept nogil:
    """Leaves the centres and a screen of all the rows, and frees the rest."""
    if fit.iteration_mark == NULL:
        drop_screen(fit)
        open_screen(fit.job, &fit.screen, &fit.rows, fit.options.copy_bytes)
        fit.iteration_mark = fit.job.allocations
    free_since(fit.job, fit.iteration_mark)
    fit.at_best = False


cdef void open_run(Fit* fit, const Screen* screen) noexcept nogil:
    """Opens the iteration on the screen's rows, from the centres as they stand."""
    cdef const Options* options = fit.options
    open_iteration(&fit.iteration, screen, &fit.centres, options.single,
                   choose_group_size(screen.rows, options.k, options.algorithm, options.table_bytes), options.tol)
    if fit.tolerance >= 0:
        fit.iteration.tolerance = fit.tolerance


cdef void load_start(Fit* fit, const void* starts, Py_ssize_t run) noexcept nogil:
    """Takes one of several tables of centres, in the model's width."""
    cdef Py_ssize_t k = fit.centres.count, columns = fit.centres.columns
    cdef bint single = fit.options.single
    cdef Matrix start = dense_matrix(
        <const char*>starts + run * k * columns * (4 if single else 8), FLOAT32 if single else FLOAT64, k, columns)
    load_centres(fit.job, &fit.centres, &start)


cdef void place_start(Fit* fit, const Screen* screen, Py_ssize_t run) noexcept nogil:
    """Puts the centres on the given start, or on some of the screen's rows."""
    cdef Py_ssize_t j, k = fit.options.k
    if fit.options.start == GIVEN:
        load_start(fit, fit.options.given, run)
        return
    cdef void* mark = fit.job.allocations
    cdef Py_ssize_t* chosen = <Py_ssize_t*>allocate(fit.job, k, sizeof(Py_ssize_t))
    if fit.options.start == GREEDY:
        seed_greedily(screen, k, default_trials(k), fit.options.table_bytes, &fit.state, chosen)
    else:
        seed_randomly(screen, k, &fit.state, chosen)
    place_centres(fit.job, &fit.centres, screen.rows, chosen)
    for j in range(k if fit.job.status == OK and fit.options.single and screen.rows.data.cosine else 0):
        round_centre(&fit.centres, j)
    free_since(fit.job, mark)


cdef void keep_run(Fit* fit, Outcome outcome) noexcept nogil:
    fit.model.outcome, fit.at_best, fit.tolerance = outcome, True, fit.iteration.tolerance
    store_centres(fit.job, &fit.centres, fit.model.centres, fit.options.single)
    memcpy(fit.model.labels, fit.iteration.labels, fit.rows.data.count * sizeof(int32_t))
