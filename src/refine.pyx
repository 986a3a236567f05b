"""The search for a better optimum: its rounds, on all the rows, on a subset or on cells."""
from libc.math cimport INFINITY

from kmeans_c._core.cells cimport condense
from kmeans_c._core.centres cimport store_centres
from kmeans_c._core.descent cimport Descent, close_descent, descend, open_descent
from kmeans_c._core.hartigan cimport move_single_rows
from kmeans_c._core.job cimport OK, REFINED, allocate, forgive_range, free_since, report
from kmeans_c._core.line cimport place_optimum
from kmeans_c._core.lloyd cimport Outcome
from kmeans_c._core.plan cimport SHORT_RUN, Plan, make_plan
from kmeans_c._core.rows cimport Matrix, Rows, open_rows
from kmeans_c._core.runs cimport BRISK, GREEDY, PLAIN, Fit, Options
from kmeans_c._core.runs cimport drop_screen, is_better, keep_run, load_start, make_room, open_fit, open_run
from kmeans_c._core.screen cimport SMALL_COPY, Screen, open_screen
from kmeans_c._core.subset cimport draw_subset
from kmeans_c._core.swaps cimport search_swaps

# Shares of a cluster's error: the gain of a step that ends a descent before, and after, the swaps.
cdef double ROUGH = 1e-3, FINE = 2e-4


cdef inline double cluster_error(const Fit* fit) noexcept nogil:
    return fit.model.outcome.inertia / fit.centres.count


cdef void start_descent(Fit* fit, Descent* descent) noexcept nogil:
    """On all rows, from the centres as they stand."""
    make_room(fit)
    open_run(fit, &fit.screen)
    open_descent(descent, &fit.iteration, False)


cdef void recall_best(Fit* fit) noexcept nogil:
    if not fit.at_best:
        load_start(fit, fit.model.centres, 0)


cdef bint finish(Fit* fit, Descent* descent) noexcept nogil:
    """Ends a round, and keeps the result if it is the best yet."""
    cdef bint verbose = fit.job.verbose
    if fit.job.status != OK:
        return False
    fit.job.verbose = False
    cdef Outcome outcome = close_descent(descent, fit.options.max_iter)
    fit.job.verbose = verbose
    if fit.job.status != OK or not is_better(outcome.inertia, fit.model.outcome.inertia):
        return False
    outcome.steps = fit.model.outcome.steps
    keep_run(fit, outcome)
    report(fit.job, REFINED, 0, outcome.inertia, 0)
    return True


cdef bint solve_line(Fit* fit) noexcept nogil:
    """Whether the model is now sure to be the optimum."""
    cdef bint sure = True
    cdef double bound = INFINITY
    cdef Descent descent
    # The programme's rounding is relative to the inertia that it starts from, which may be far too high.
    while 0 < fit.model.outcome.inertia < 1e-3 * bound:
        bound = fit.model.outcome.inertia
        drop_screen(fit)
        sure = place_optimum(fit)
        start_descent(fit, &descent)
        finish(fit, &descent)
    return sure


cdef bint search_cells(Fit* fit, const Plan* plan) noexcept nogil:
    """Whether it has moved the centres from the best fit's to where the cells fare better."""
    cdef void* mark = fit.job.allocations
    cdef Fit coarse
    cdef Descent descent
    recall_best(fit)
    cdef Matrix sample = draw_subset(fit, plan.cells)
    if fit.job.status != OK or sample.count == 0:
        return False
    cdef Matrix cells = condense(&fit.screen, &sample, min(plan.cells, sample.count))
    cdef void* found = allocate(fit.job, fit.centres.count * cells.columns, sizeof(double))
    if fit.job.status != OK:
        return False
    open_fit(fit.job, &coarse, &cells, fit.options, fit.model)
    load_start(&coarse, fit.model.centres, 0)
    start_descent(&coarse, &descent)
    descend(&descent, INFINITY, ROUGH * cluster_error(fit), 30)
    cdef bint changed = search_swaps(&descent, &fit.state, plan.cell_swaps, False) and fit.job.status == OK
    if changed:
        store_centres(fit.job, &coarse.centres, found, fit.options.single)
        load_start(fit, found, 0)
        fit.at_best = False
    free_since(fit.job, mark)
    return changed


cdef void search_all_rows(Fit* fit, const Plan* plan, bint kick) noexcept nogil:
    cdef Descent descent
    cdef bint on_cells = plan.cells and not kick
    if on_cells and search_cells(fit, plan):
        start_descent(fit, &descent)
        if descend(&descent, fit.model.outcome.inertia, FINE * cluster_error(fit), 10):
            move_single_rows(&descent, plan.move_steps, plan.least_move_gain)
            finish(fit, &descent)
            return
    if fit.at_best and not kick and not plan.exact:
        open_descent(&descent, &fit.iteration, True)
    else:
        recall_best(fit)
        start_descent(fit, &descent)
    fit.at_best = False
    if not on_cells:
        search_swaps(&descent, &fit.state, plan.swaps, kick)
    descend(&descent, INFINITY, FINE * cluster_error(fit), <Py_ssize_t>min(plan.swaps.most_steps / 2, 50.0))
    move_single_rows(&descent, plan.move_steps, plan.least_move_gain)
    finish(fit, &descent)


cdef bint polish(Fit* fit, double precision, Py_ssize_t steps) noexcept nogil:
    """Descends on all rows, for as long as that promises to beat the best."""
    cdef Descent descent
    start_descent(fit, &descent)
    return descend(&descent, fit.model.outcome.inertia, precision, steps) and finish(fit, &descent)


cdef bint search_subset(Fit* fit, const Plan* plan, bint kick) noexcept nogil:
    cdef Rows rows
    cdef Screen screen
    cdef Descent descent
    recall_best(fit)
    # The subset's narrow copy takes the iteration's place, and the screen's too if half of it would not fit.
    cdef double copy_bytes = fit.options.copy_bytes
    cdef double spare_bytes = max(44.0 * (fit.rows.data.count - 2 * plan.subset_rows), SMALL_COPY)
    if fit.rows.data.sparse or plan.subset_rows * fit.rows.mean_length <= spare_bytes:
        make_room(fit)
        copy_bytes = min(copy_bytes, spare_bytes)
    else:
        drop_screen(fit)
    cdef Matrix subset = draw_subset(fit, plan.subset_rows)
    if fit.job.status != OK or subset.count == 0:
        return False
    open_rows(fit.job, &rows, &subset)
    open_screen(fit.job, &screen, &rows, copy_bytes)
    open_run(fit, &screen)
    open_descent(&descent, &fit.iteration, False)
    descend(&descent, INFINITY, ROUGH * cluster_error(fit), 30)
    return search_swaps(&descent, &fit.state, plan.swaps, kick) and polish(fit, FINE * cluster_error(fit), 100)


cdef void search(Fit* fit, const Plan* plan) noexcept nogil:
    cdef Py_ssize_t turn, first_steps = fit.model.outcome.steps
    for turn in range(plan.rounds):
        if fit.job.status != OK or fit.model.outcome.inertia == 0:
            return
        if plan.subset_rows == 0:
            search_all_rows(fit, plan, turn > 0)
        elif plan.cells and turn == 0:
            make_room(fit)
            if search_cells(fit, plan):
                polish(fit, FINE * cluster_error(fit), 100)
        elif not search_subset(fit, plan, turn > 0) and turn == 0 and first_steps > SHORT_RUN:
            # A slow run may have stopped on a plateau, with gains ahead that are too fine for a subset to see.
            recall_best(fit)
            polish(fit, 0, first_steps // 2)


cdef bint refine(Fit* fit, bint twin) noexcept nogil:
    """Replaces the model by a better one, if it finds one. Returns whether the settings let it try."""
    cdef const Options* options = fit.options
    cdef bint invited = options.start == GREEDY and fit.model.outcome.converged
    if options.k == 1 or options.refinement == PLAIN or options.refinement == BRISK and not invited:
        return False
    cdef Plan plan = make_plan(&fit.rows.data, options, fit.model.outcome.steps, twin)
    if not (plan.exact and solve_line(fit)):
        search(fit, &plan)
    # Data at the very edge of the range may leave it in a trial. The best fit so far still stands.
    forgive_range(fit.job)
    return True
