"""How much search a fit gets, and on which rows.

That follows from the numbers of rows, columns, non-zeros and clusters and from the first run's length, and never
from the storage or a speed setting.
"""
from kmeans_c._core.job cimport OK, Job, free_since
from kmeans_c._core.rows cimport Matrix, Row, Rows, counted_rows, open_rows, read_row, stored_values, weight_of
from kmeans_c._core.runs cimport BRISK, GLANCE, GREEDY, PEEK, THOROUGH, Options
from kmeans_c._core.swaps cimport Effort


cdef enum:
    FEWEST_STEPS = 30
    PATIENCE = 30
    MOVE_STEPS = 50
    THOROUGH_ROUNDS = 20
    LINE_CAP = 1 << 20  # rows times clusters, up to which one column gets its optimum
    TWIN_VALUES = 1 << 20
    TWIN_NONZEROS = 1 << 18  # as many values as its narrow copy holds
    TWIN_PRODUCTS = 1 << 25  # in a step, roughly
    MANY_ROWS = 50000  # past this, speed comes before quality
    SUBSET_ROWS = 256  # for each cluster. Clusters twice as large gain nothing from single-row moves either.
    GLANCE_ROWS = 48  # for each cluster, in the subset of a glance
    CELLS = 12  # for each cluster
    CELL_ROWS = 8  # the fewest, on average, for which cells pay
    CELL_VALUES = 1 << 14  # for a twin


cdef bint has_few_nonzeros(Job* job, const Matrix* data) noexcept nogil:
    cdef void* mark = job.allocations
    cdef Py_ssize_t c, i = 0, left = TWIN_NONZEROS
    cdef Rows rows
    cdef Row row
    if stored_values(data) <= left:
        return True
    open_rows(job, &rows, data)
    while job.status == OK and i < data.count and left >= 0:
        if weight_of(&rows, i) > 0:
            row = read_row(&rows, i, 0)
            for c in range(row.length):
                left -= row.values[c] != 0
        i += 1
    free_since(job, mark)
    return left >= 0


cdef bint has_twin(Job* job, const Matrix* data, const Options* options) noexcept nogil:
    """Whether a second fit shares the search: steps on a small table are too short to share among threads."""
    if options.refinement not in (BRISK, THOROUGH) or options.start != GREEDY or options.k == 1 or data.columns == 1:
        return False
    cdef Py_ssize_t most = min(TWIN_VALUES // data.columns, TWIN_PRODUCTS // options.k // (data.columns + 16))
    return counted_rows(data) <= min(most, TWIN_ROWS) and has_few_nonzeros(job, data)


cdef inline double cheap_rows(double rows, double columns, double k) noexcept nogil:
    """Narrow rows are cheap enough for a subset to take more of."""
    return min(rows / 10, 3 * SUBSET_ROWS * k, 1e6 / columns)


cdef double free_steps(double rows, double columns, double k) noexcept nogil:
    """Those that take about a tenth of a millisecond in all, which nobody will miss."""
    return 4e5 / (2000 + 300 * k + rows * (4 + k / 6 + columns * (0.15 + k / 64)))


cdef Plan swaps_alone(double least_steps, double most_steps, double patience) noexcept nogil:
    return Plan(1, 0, Effort(least_steps, most_steps, patience), 0, 1e-5, False, 0, Effort(0, 0, 0))


cdef Plan plan_swaps(double rows, double subset_rows, double k, double steps, double sure_share) noexcept nogil:
    """Swaps worth so many steps on all rows, on the subset if that is at most half of them.

    They get only the `sure_share` of those where single centres hardly matter.
    """
    cdef bint whole = 2 * subset_rows > rows
    steps = min(steps if whole else steps / (subset_rows / rows), 800.0)
    cdef Plan plan = swaps_alone(steps * sure_share, steps, min(max(<double>PATIENCE, steps // 12), 3 * (k - 1)))
    if not whole:
        plan.subset_rows = <Py_ssize_t>subset_rows
    elif rows < max(8192.0, 2 * SUBSET_ROWS * k):
        plan.move_steps = MOVE_STEPS
    return plan


cdef Plan plan_glance(double rows, double columns, double k, bint least) noexcept nogil:
    cdef double steps = max(<double>FEWEST_STEPS, 0 if least else min(3e7 / (rows * columns * k), 300.0))
    cdef Plan plan = swaps_alone(steps, steps, min(<double>PATIENCE, 3 * (k - 1)))
    if not least and rows > 2 * GLANCE_ROWS * k:
        plan.subset_rows = <Py_ssize_t>(GLANCE_ROWS * k)
    return plan


cdef Plan plan_for_quality(double rows, double columns, double k, Py_ssize_t first_steps, bint twin) noexcept nogil:
    # A mean of many columns needs more rows.
    cdef double subset_rows = max(4096.0, k * max(<double>SUBSET_ROWS, columns / 2), cheap_rows(rows, columns, k))
    cdef double free = free_steps(rows, columns, k), fewest = min(16 + k / 4, 80.0)
    # A search may add a share of what the seeding and the first run took. Small clusters settle in few steps.
    cdef double steps = (40 + 1.3 * k + 0.7 * first_steps + free) * (1.4 if 2 * subset_rows <= rows else 1)
    steps = max(min(steps, 100 + 2 * rows / k, 300.0, 5e9 / (rows * columns)), fewest)
    cdef Plan plan = plan_swaps(rows, subset_rows, k, steps, max(0.2, fewest / steps))
    if twin:
        plan.move_steps = <Py_ssize_t>min(<double>MOVE_STEPS, 5 + 2000 * k / rows)
        plan.swaps.patience = min(<double>PATIENCE, 3 * k + 3, 4 + 0.7 * k + free / 10)
        # Cells are dense, so they would not pay on sparse rows, which are mostly wider than this.
        if CELL_ROWS * CELLS * k <= rows and columns <= 100 and CELLS * k * columns <= CELL_VALUES:
            plan.cells, plan.cell_swaps = <Py_ssize_t>(CELLS * k), Effort(100 + 5 * k, 100 + 5 * k, min(30.0, 3 * k))
    # After a short run the groups are clear, and cells keep them whole. Their tables must fit the rows' spare bytes.
    elif plan.subset_rows and first_steps <= SHORT_RUN and 16 * k * columns <= rows:
        plan.cells, plan.cell_swaps = <Py_ssize_t>(CELLS * k), Effort(300 + 15 * k, 300 + 15 * k, min(120.0, 12 * k))
    return plan


cdef Plan plan_for_speed(double rows, double columns, double k) noexcept nogil:
    cdef double subset_rows = max(
        min(4096.0, 1e6 / columns), k * max(<double>SUBSET_ROWS, columns / 4), cheap_rows(rows, columns, k))
    cdef double steps = max(min(80.0, 1.5e9 / (rows * columns)), min(16 + k / 4, 32.0))
    if 2 * subset_rows <= rows:
        # With few clusters, a whole fit of large data is only some tens of passes.
        steps = min(steps, max(k / 2, 2e8 / (rows * columns)))
    cdef Plan plan = plan_swaps(rows, subset_rows, k, steps, 1)
    plan.move_steps, plan.least_move_gain = plan.move_steps // 2, 2e-4
    return plan


cdef Plan make_plan(const Matrix* data, const Options* options, Py_ssize_t first_steps, bint twin) noexcept nogil:
    cdef double rows = counted_rows(data), k = options.k
    cdef Plan plan
    if options.refinement in (PEEK, GLANCE):
        return plan_glance(rows, data.columns, k, options.refinement == PEEK)
    if rows <= MANY_ROWS:
        plan = plan_for_quality(rows, data.columns, k, first_steps, twin)
    else:
        plan = plan_for_speed(rows, data.columns, k)
    plan.rounds = THOROUGH_ROUNDS * (1 + twin) if options.refinement == THOROUGH else 1
    plan.exact = data.columns == 1 and rows * k <= LINE_CAP and not data.cosine
    return plan
