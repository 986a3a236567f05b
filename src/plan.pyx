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


cdef double subset_size(double rows, double columns, double k) noexcept nogil:
    """A mean of many columns needs more rows, and narrow rows are cheap enough to take more of."""
    cdef double cheap = min(rows / 10, 3 * SUBSET_ROWS * k, 1e6 / columns)
    if rows <= MANY_ROWS:
        return max(4096.0, k * max(<double>SUBSET_ROWS, columns / 2), cheap)
    return max(min(4096.0, 1e6 / columns), k * max(<double>SUBSET_ROWS, columns / 4), cheap)


cdef double free_steps(double rows, double columns, double k) noexcept nogil:
    """Those that take about a tenth of a millisecond in all, which nobody will miss."""
    return 4e5 / (2000 + 300 * k + rows * (4 + k / 6 + columns * (0.15 + k / 64)))


cdef Plan make_plan(const Matrix* data, const Options* options, Py_ssize_t first_steps, bint twin) noexcept nogil:
    cdef double rows = counted_rows(data), k = options.k, values = rows * data.columns
    cdef double steps = max(<double>FEWEST_STEPS, min(3e7 / (values * k), 300.0) if options.refinement == GLANCE else 0)
    cdef Plan plan = Plan(1, 0, Effort(steps, steps, min(<double>PATIENCE, 3 * (k - 1))), 0, False)
    if options.refinement in (PEEK, GLANCE):
        return plan
    plan.rounds = THOROUGH_ROUNDS * (1 + twin) if options.refinement == THOROUGH else 1
    plan.exact = data.columns == 1 and values * k <= LINE_CAP and not data.cosine

    cdef double free = free_steps(rows, data.columns, k), subset_rows = subset_size(rows, data.columns, k)
    # A search may add a share of what the seeding and the first run took. Small clusters settle in few steps.
    steps = (40 + 1.3 * k + 0.7 * first_steps + free) * (1.4 if 2 * subset_rows <= rows else 1)
    steps = min(steps, 100 + 2 * rows / k, 300.0) if rows <= MANY_ROWS else 80
    # Wide rows get fewer.
    cdef double fewest = min(16 + k / 4, 80.0), share = 1
    steps = max(min(steps, 5e9 / values), fewest)
    if 2 * subset_rows <= rows:
        plan.subset_rows, share = <Py_ssize_t>subset_rows, subset_rows / rows
        # With few clusters, a whole fit of large data is only some tens of passes.
        steps = steps if rows <= MANY_ROWS else min(steps, max(k / 2, 2e8 / values))
    elif rows < max(8192.0, 2 * SUBSET_ROWS * k):
        plan.move_steps = <Py_ssize_t>min(<double>MOVE_STEPS, 5 + 2000 * k / rows) if twin else MOVE_STEPS
    plan.swaps.most_steps = min(steps / share, 800.0)
    plan.swaps.least_steps = plan.swaps.most_steps * (max(0.2, min(fewest / steps, 1.0)) if rows <= MANY_ROWS else 1)
    if twin:
        plan.swaps.patience = min(<double>PATIENCE, 3 * k + 3, 4 + 0.7 * k + free / 10)
    else:
        plan.swaps.patience = min(max(<double>PATIENCE, plan.swaps.most_steps // 12), 3 * (k - 1))
    return plan
