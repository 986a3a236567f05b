"""The door from other Cython code to the core: it checks what the Python layer would, and gives public status codes."""
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uintptr_t
from libc.string cimport memcpy

from kmeans_c cimport cython_api as api
from kmeans_c._core cimport fit as fitting, job as jobs, runs
from kmeans_c._core.elkan cimport AUTO, ELKAN, LLOYD
from kmeans_c._core.inspection cimport READABLE, REPEATED, Order, inspect_sparse
from kmeans_c._core.job cimport Job, Report, allocate, free_since
from kmeans_c._core.limits cimport DEFAULT_CAP, DEFAULT_MAX_ITER, DEFAULT_TOL, MOST_CLUSTERS, MOST_DENSE_COLUMNS
from kmeans_c._core.limits cimport MOST_SPARSE_COLUMNS, MOST_THREADS, MOST_TRIALS, RANDOM_RUNS
from kmeans_c._core.predict cimport assign
from kmeans_c._core.rows cimport Matrix, dense_matrix, offset_of
from kmeans_c._core.step cimport Stepper, open_stepper, take_step
from kmeans_c._core.threads cimport allowed_threads
from kmeans_c._core.tiles cimport FLOAT32
from kmeans_c._core.weights cimport Weighing, settle_weights, weigh
from kmeans_c.cython_api cimport Options, Outcome


cdef enum:
    FIRST_OPTIONS_SIZE = 96  # that of version 1. A caller's shorter struct takes the defaults for the rest.


cdef struct Call:
    Job job
    Options options
    Matrix data
    double unit  # of the weights


cdef inline bint is_aligned(const void* pointer, uintptr_t size) noexcept nogil:
    return <uintptr_t>pointer % size == 0


cdef inline bint is_given(const void* pointer, uintptr_t size) noexcept nogil:
    return pointer != NULL and is_aligned(pointer, size)


cdef inline int width_of(Table table) noexcept nogil:
    return 4 if table.matrix.type == FLOAT32 else 8


cdef int fill_options(Options* options, int64_t size) noexcept nogil:
    cdef Options defaults = Options(
        size, 0, 0, DEFAULT_MAX_ITER, DEFAULT_TOL, api.INIT_KMEANS_PLUSPLUS, api.REFINE_AUTO, api.ALGORITHM_AUTO, 0, 0,
        DEFAULT_CAP, DEFAULT_CAP, NULL, NULL)
    if not is_given(options, 8):
        return api.BAD_POINTER
    if not FIRST_OPTIONS_SIZE <= size <= <int64_t>sizeof(Options):
        return api.BAD_OPTIONS
    memcpy(options, &defaults, size)
    return api.OK


cdef bint read_options(const Options* given, Options* options) noexcept nogil:
    fill_options(options, sizeof(Options))
    if given == NULL:
        return True
    if not is_aligned(given, 8) or not FIRST_OPTIONS_SIZE <= given.size <= options.size:
        return False
    memcpy(options, given, given.size)
    return (options.n_init >= 0 and options.max_iter >= 1 and 0 <= options.tol < INFINITY and options.threads >= 0
            and 0 <= options.init <= api.INIT_RANDOM and 0 <= options.refine <= api.REFINE_THOROUGH
            and 0 <= options.algorithm <= api.ALGORITHM_ELKAN and 0 <= options.n_local_trials <= MOST_TRIALS
            and options.copy_bytes >= 0 and options.bounds_bytes >= 0)


cdef int check_table(Job* job, Table table) noexcept nogil:
    cdef const Matrix* data = &table.matrix
    if data.count < 1 or not 1 <= data.columns <= (MOST_SPARSE_COLUMNS if data.sparse else MOST_DENSE_COLUMNS):
        return api.BAD_SHAPE
    if <double>data.count * (1 if data.sparse else data.columns) > 2.0 ** 56:
        return api.BAD_SHAPE
    cdef bint empty = data.sparse and data.stored == 0
    if not (empty or is_given(data.values, width_of(table))) or not is_aligned(data.weights, 8):
        return api.BAD_POINTER
    if not data.sparse:
        return api.OK
    if table.index_size not in (4, 8):
        return api.BAD_INDICES
    if not (empty or is_given(data.indices, table.index_size)) or not is_given(data.offsets, table.index_size):
        return api.BAD_POINTER
    cdef Order order = inspect_sparse(job, data)
    if job.status != jobs.OK:
        return job.status
    return api.OK if order == READABLE else api.REPEATED_INDICES if order == REPEATED else api.BAD_INDICES


cdef bint take_weights(Call* call, bint may_be_void) noexcept nogil:
    cdef Weighing weighing = weigh(call.data.weights, call.data.count)
    cdef double* settled
    if not weighing.finite or weighing.least < 0 or weighing.most == 0 and not may_be_void:
        return False
    if not weighing.usable:
        settled = <double*>allocate(&call.job, call.data.count, sizeof(double))
        if settled != NULL:
            settle_weights(call.data.weights, call.data.count, weighing, settled)
            call.data.weights, call.unit = settled, weighing.unit
    return True


cdef bint ask_caller(void* context, const Report* report) noexcept nogil:
    cdef const Options* options = <const Options*>context
    return options.interrupt != NULL and options.interrupt(options.context) != 0


cdef int open_call(Call* call, Table table, int64_t k, const Options* options, bint chooses_rows) noexcept nogil:
    """Unless it fails, `close_call` must follow."""
    if not read_options(options, &call.options):
        return api.BAD_OPTIONS
    cdef int threads = min(call.options.threads, MOST_THREADS) or min(allowed_threads(), most_cores)
    call.job = Job(jobs.OK, threads, ask_caller, &call.options, False, 0, 0, 0, 0, NULL, NULL)
    cdef int status = check_table(&call.job, table)
    if status != api.OK:
        return status
    if not 1 <= k <= MOST_CLUSTERS or chooses_rows and k > table.matrix.count:
        return api.BAD_CLUSTERS
    call.data, call.unit = table.matrix, 1
    call.data.stored = offset_of(&call.data, call.data.count) if call.data.sparse else 0
    return api.OK if call.data.weights == NULL or take_weights(call, not chooses_rows) else api.BAD_WEIGHTS


cdef int close_call(Call* call) noexcept nogil:
    free_since(&call.job, NULL)
    return call.job.status  # the core's codes are the first public ones


cdef runs.Options translate(const Options* options, int64_t k, const void* start, bint single) noexcept nogil:
    cdef bint random = options.init == api.INIT_RANDOM
    cdef runs.Refinement[3] refinements = [runs.BRISK, runs.PLAIN, runs.THOROUGH]
    return runs.Options(
        k, 1 if start != NULL else options.n_init or (RANDOM_RUNS if random else 1), options.max_iter, options.tol,
        runs.GIVEN if start != NULL else runs.RANDOM if random else runs.GREEDY, start, single, options.seed,
        refinements[options.refine],
        LLOYD if options.algorithm == api.ALGORITHM_LLOYD else ELKAN if options.algorithm else AUTO,
        0, options.copy_bytes, options.bounds_bytes)


cdef int fit(Table table, int64_t k, const void* start, const Options* options, void* centres, int32_t* labels,
             Outcome* outcome) noexcept nogil:
    cdef int width = width_of(table)
    if not (is_given(centres, width) and is_aligned(start, width) and is_aligned(labels, 4) and is_aligned(outcome, 8)):
        return api.BAD_POINTER
    cdef Call call
    cdef int status = open_call(&call, table, k, options, True)
    if status != api.OK:
        return status
    cdef runs.Options plan = translate(&call.options, k, start, width == 4)
    cdef runs.Model model
    model.centres = centres
    model.labels = labels if labels != NULL else <int32_t*>allocate(&call.job, call.data.count, sizeof(int32_t))
    if fitting.fit(&call.job, &call.data, &plan, &model) == jobs.OK and outcome != NULL:
        outcome[0] = Outcome(
            model.outcome.inertia * call.unit, model.outcome.steps, model.outcome.converged, <int32_t>model.used)
    return close_call(&call)


cdef int kmeans_plusplus(Table table, int64_t k, const Options* options, int64_t* chosen) noexcept nogil:
    cdef Call call
    cdef int status = open_call(&call, table, k, options, True) if is_given(chosen, 8) else api.BAD_POINTER
    if status != api.OK:
        return status
    cdef runs.Options plan = translate(&call.options, k, NULL, False)
    fitting.seed(&call.job, &call.data, &plan, <int>call.options.n_local_trials, <Py_ssize_t*>chosen)
    return close_call(&call)


cdef int nearest(Table table, int64_t k, const void* centres, const Options* options, int32_t* labels,
                 double* squares) noexcept nogil:
    if not (is_given(centres, width_of(table)) and is_given(labels, 4) and is_aligned(squares, 8)):
        return api.BAD_POINTER
    cdef Call call
    cdef int status = open_call(&call, table, k, options, False)
    if status != api.OK:
        return status
    cdef Matrix given = dense_matrix(centres, call.data.type, k, call.data.columns)
    cdef double inertia
    assign(&call.job, &call.data, &given, labels, squares, &inertia if squares != NULL else NULL)
    return close_call(&call)


cdef int step(Table table, int64_t k, const void* centres, const Options* options, double* sums,
              double* cluster_weights, int32_t* labels, double* inertia) noexcept nogil:
    if not (is_given(centres, width_of(table)) and is_given(sums, 8) and is_given(cluster_weights, 8)
            and is_aligned(labels, 4) and is_aligned(inertia, 8)):
        return api.BAD_POINTER
    cdef Call call
    cdef int status = open_call(&call, table, k, options, False)
    if status != api.OK:
        return status
    cdef Matrix given = dense_matrix(centres, call.data.type, k, call.data.columns)
    cdef runs.Options plan = translate(&call.options, k, centres, False)
    cdef Stepper stepper
    plan.algorithm, plan.copy_bytes = LLOYD, 0  # nothing would be used twice
    open_stepper(&call.job, &stepper, &call.data, &plan)
    if take_step(&stepper, &given, labels, sums, cluster_weights, inertia) == jobs.OK and call.unit != 1:
        apply_unit(&call, sums, k * call.data.columns)
        apply_unit(&call, cluster_weights, k)
        apply_unit(&call, inertia, inertia != NULL)
    return close_call(&call)


cdef void apply_unit(Call* call, double* values, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        values[i] *= call.unit
        if values[i] - values[i] != 0:
            jobs.fail(&call.job, jobs.OUT_OF_RANGE)
