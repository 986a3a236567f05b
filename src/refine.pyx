"""The search for a better optimum: what runs, on which rows, and for how many steps.

The plan follows from the numbers of rows, columns and clusters, and never from the storage or a speed setting.
"""
from libc.math cimport INFINITY

from kmeans_c._core.descent cimport Descent, close_descent, descend, open_descent
from kmeans_c._core.hartigan cimport move_single_rows
from kmeans_c._core.job cimport OK, OUT_OF_RANGE, REFINED, UNDERFLOW, report
from kmeans_c._core.line cimport place_optimum
from kmeans_c._core.lloyd cimport Outcome
from kmeans_c._core.rows cimport Matrix, Rows, counted_rows, open_rows
from kmeans_c._core.runs cimport BRISK, GLANCE, GREEDY, PEEK, PLAIN, THOROUGH, Fit, Options, Refinement
from kmeans_c._core.runs cimport drop_screen, keep_run, load_start, make_room, open_run
from kmeans_c._core.screen cimport Screen, open_screen
from kmeans_c._core.subset cimport draw_subset
from kmeans_c._core.swaps cimport search_swaps


cdef enum:
    FEWEST_STEPS = 30
    THOROUGH_ROUNDS = 20
    LINE_CAP = 1 << 20  # rows times clusters, up to which one column gets its optimum
    MANY_ROWS = 50000  # past this, speed comes before quality
    SUBSET_ROWS = 256  # for each cluster. Clusters twice as large gain nothing from single-row moves either.

# Shares of a cluster's error: the gain of a step that ends a descent before, and after, the swaps.
cdef double ROUGH = 1e-3, FINE = 2e-4


cdef struct Plan:
    Py_ssize_t rounds
    Py_ssize_t subset_rows  # 0 to search on all rows
    Py_ssize_t swap_steps, move_steps  # in each round
    bint exact


cdef double subset_size(double rows, double columns, double k) noexcept nogil:
    """A mean of many columns needs more rows, and narrow rows are cheap enough to take more of."""
    cdef double cheap = min(rows / 10, 3 * SUBSET_ROWS * k, 1e6 / columns)
    if rows <= MANY_ROWS:
        return max(4096.0, k * max(<double>SUBSET_ROWS, columns / 2), cheap)
    return max(min(4096.0, 1e6 / columns), k * max(<double>SUBSET_ROWS, columns / 4), cheap)


cdef Plan make_plan(const Matrix* data, Py_ssize_t k, Refinement refinement) noexcept nogil:
    cdef Py_ssize_t rows = counted_rows(data)
    cdef double values = <double>rows * data.columns
    if refinement == PEEK:
        return Plan(1, 0, FEWEST_STEPS, 0, False)
    if refinement == GLANCE:
        return Plan(1, 0, <Py_ssize_t>max(<double>FEWEST_STEPS, min(3e7 / (values * k), 300.0)), 0, False)
    # Small clusters settle in few steps.
    cdef double steps = min(100 + 2.0 * rows / k, 300.0) if rows <= MANY_ROWS else 80
    # Wide rows get fewer, but seeding grows with k, and so does what a search may add to it.
    steps = max(min(steps, 5e9 / values), min(16 + k / 4.0, 80.0))
    cdef double subset_rows = subset_size(rows, data.columns, k)
    cdef Plan plan = Plan(1, 0, <Py_ssize_t>steps, 0, data.columns == 1 and values * k <= LINE_CAP and not data.cosine)
    if 2 * subset_rows <= rows:
        # With few clusters, a whole fit of large data is only some tens of passes.
        steps = steps if rows <= MANY_ROWS else min(steps, max(k / 2.0, 2e8 / values))
        plan.subset_rows, plan.swap_steps = <Py_ssize_t>subset_rows, <Py_ssize_t>min(800.0, steps * rows / subset_rows)
    elif rows < max(8192, 2 * SUBSET_ROWS * k):
        plan.move_steps = 50
    # On tiny tables, a second round takes microseconds.
    plan.rounds = (2 if values <= 1000 else 1) * (THOROUGH_ROUNDS if refinement == THOROUGH else 1)
    return plan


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
    # The margin keeps the same clusters from winning by their rounding.
    if fit.job.status != OK or not outcome.inertia < fit.model.outcome.inertia * (1 - 1e-12):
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


cdef void search_all_rows(Fit* fit, const Plan* plan, bint kick) noexcept nogil:
    cdef Descent descent
    if fit.at_best and not kick and not plan.exact:
        open_descent(&descent, &fit.iteration, True)
    else:
        recall_best(fit)
        start_descent(fit, &descent)
    fit.at_best = False
    search_swaps(&descent, &fit.state, plan.swap_steps, kick)
    descend(&descent, INFINITY, FINE * cluster_error(fit), min(plan.swap_steps // 2, 50))
    move_single_rows(&descent, plan.move_steps)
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
    cdef double spare_bytes = 44.0 * (fit.rows.data.count - 2 * plan.subset_rows)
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
    return search_swaps(&descent, &fit.state, plan.swap_steps, kick) and polish(fit, FINE * cluster_error(fit), 100)


cdef void search(Fit* fit, const Plan* plan) noexcept nogil:
    cdef Py_ssize_t turn, first_steps = fit.model.outcome.steps
    for turn in range(plan.rounds):
        if fit.job.status != OK or fit.model.outcome.inertia == 0:
            return
        if plan.subset_rows == 0:
            search_all_rows(fit, plan, turn > 0)
        elif not search_subset(fit, plan, turn > 0) and turn == 0 and first_steps > 20:
            # A slow run may have stopped on a plateau, with gains ahead that are too fine for a subset to see.
            recall_best(fit)
            polish(fit, 0, first_steps // 2)


cdef void refine(Fit* fit) noexcept nogil:
    """Replaces the model by a better one, if it finds one."""
    cdef const Options* options = fit.options
    cdef bint invited = options.start == GREEDY and fit.model.outcome.converged
    if options.k == 1 or options.refinement == PLAIN or options.refinement == BRISK and not invited:
        return
    cdef Plan plan = make_plan(&fit.rows.data, options.k, options.refinement)
    if not (plan.exact and solve_line(fit)):
        search(fit, &plan)
    # Data at the very edge of the range may leave it in a trial. The best fit so far still stands.
    if fit.job.status in (OUT_OF_RANGE, UNDERFLOW):
        fit.job.status = OK
