"""The door from Python to the core: buffers in, status codes out as exceptions.

Nothing here checks its arguments; the Python layer does.
"""
from cpython.buffer cimport PyBUF_SIMPLE, PyBUF_STRIDES, PyBuffer_Release, PyObject_CheckBuffer, PyObject_GetBuffer
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memchr

from kmeans_c._core cimport bisecting, fit as fitting, inspection, minibatch, moments, predict as predicting, rows
from kmeans_c._core cimport runs as running, silhouette, transform as transforming, tree as trees
from kmeans_c._core cimport layout, limits, priority, step as stepping, weights as weighting
from kmeans_c._core.elkan cimport AUTO, ELKAN, LLOYD
from kmeans_c._core.job cimport BATCHED, NO_MEMORY, OK, OUT_OF_RANGE, POLL, REASSIGNED, REFINED, SEEDED, SETTLED
from kmeans_c._core.job cimport STALLED, STEPPED, UNDERFLOW, WITHIN_TOLERANCE, Job, Report, free_since
from kmeans_c._core.threads cimport limit_threads
from kmeans_c._core.tiles cimport FLOAT16, FLOAT32, FLOAT64, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64

from kmeans_c._core.threads import allowed_threads, runtime as openmp_runtime
from kmeans_c._core.tiles import level as simd_level, supported_levels

__all__ = ["allowed_threads", "openmp_runtime", "simd_level", "supported_levels"]


cdef extern from *:
    const char* KMEANS_C_VERSION

version = KMEANS_C_VERSION.decode()

MOST_DENSE_COLUMNS, MOST_SPARSE_COLUMNS = limits.MOST_DENSE_COLUMNS, limits.MOST_SPARSE_COLUMNS
MOST_CLUSTERS, MOST_TRIALS, MOST_THREADS = limits.MOST_CLUSTERS, limits.MOST_TRIALS, limits.MOST_THREADS
DEFAULT_CAP, LARGEST_NORM = limits.DEFAULT_CAP, limits.LARGEST_NORM
DEFAULT_MAX_ITER, DEFAULT_TOL, RANDOM_RUNS = limits.DEFAULT_MAX_ITER, limits.DEFAULT_TOL, limits.RANDOM_RUNS

VALUE_TYPES = {
    ("f", 8): FLOAT64, ("f", 4): FLOAT32, ("f", 2): FLOAT16, ("b", 1): UINT8,
    ("i", 1): INT8, ("i", 2): INT16, ("i", 4): INT32, ("i", 8): INT64,
    ("u", 1): UINT8, ("u", 2): UINT16, ("u", 4): UINT32, ("u", 8): UINT64,
}
ALGORITHMS = {"lloyd": LLOYD, "full": LLOYD, "elkan": ELKAN, "auto": AUTO}
REFINEMENTS = {None: running.PLAIN, "glance": running.GLANCE, "auto": running.BRISK, "thorough": running.THOROUGH}
EVENTS = {
    SEEDED: "seeded", STEPPED: "stepped", SETTLED: "settled", WITHIN_TOLERANCE: "within tolerance", REFINED: "refined",
    BATCHED: "batched", REASSIGNED: "reassigned", STALLED: "stalled",
}


class BadValues(ValueError):
    """A value is NaN or infinite, or its square overflows."""


class Underflow(BadValues):
    """Rows differ by so little that the squares vanish."""


cdef void* address(array) except? NULL:
    """Where a C-ordered array starts, for as long as the caller holds it."""
    cdef Py_buffer view
    if array is None:
        return NULL
    PyObject_GetBuffer(array, &view, PyBUF_SIMPLE)
    cdef void* start = view.buf
    PyBuffer_Release(&view)
    return start


cdef rows.Matrix view(X) except *:
    cdef bint sparse = not PyObject_CheckBuffer(X)
    values = X.data if sparse else X
    dtype = values.dtype
    count, columns = X.shape
    value_type = VALUE_TYPES[dtype.kind, dtype.itemsize]
    cdef rows.Matrix matrix = rows.dense_matrix(address(values), value_type, count, columns)
    if sparse:
        matrix.sparse, matrix.wide_indices = True, X.indices.itemsize == 8
        matrix.indices, matrix.offsets = address(X.indices), address(X.indptr)
        matrix.stored = rows.offset_of(&matrix, count)
    return matrix


cdef rows.Matrix view_data(data) except *:
    cdef rows.Matrix matrix = view(data.matrix)
    matrix.weights, matrix.cosine = <const double*>address(data.weights), data.cosine
    return matrix


cdef running.Options read_options(settings, centres) except *:
    start = settings.start
    cdef bint named = isinstance(start, str)
    cdef const void* given = address(None if named else start)
    return running.Options(
        len(centres), settings.runs, settings.max_iter, settings.tol,
        running.GIVEN if not named else running.RANDOM if start == "random" else running.GREEDY,
        given, centres.itemsize == 4, settings.seed, REFINEMENTS[settings.refine], ALGORITHMS[settings.algorithm],
        0, settings.caps[0], settings.caps[1])


cdef class Call:
    """A job, with the Python side of its listener."""
    cdef Job job
    cdef object reporter
    cdef object error

    def __cinit__(self, int threads, reporter=None):
        cdef double pause = 0 if reporter is None else reporter.pause
        self.job = Job(OK, threads, listen, <void*>self, reporter is not None, pause, 0, 0, 0, NULL, NULL)
        self.reporter = reporter

    def __dealloc__(self):
        free_since(&self.job, NULL)

    cdef int finish(self) except -1:
        if self.error is not None:
            raise self.error
        if self.job.status == NO_MEMORY:
            raise MemoryError("There is not enough memory for this many rows, columns and clusters.")
        if self.job.status == OUT_OF_RANGE:
            raise BadValues
        if self.job.status == UNDERFLOW:
            raise Underflow
        return 0


cdef bint listen(void* context, const Report* report) noexcept nogil:
    with gil:
        call = <Call>context
        try:
            PyErr_CheckSignals()
            if report.event != POLL:
                call.reporter.tell(EVENTS[report.event], report.step, report.value, report.other)
        except BaseException as error:
            call.error = error
        return call.error is not None


def inspect_sparse(offsets, indices, Py_ssize_t columns, int threads) -> str:
    cdef Call call = Call(threads)
    cdef rows.Matrix matrix = rows.dense_matrix(NULL, FLOAT64, len(offsets) - 1, columns)
    cdef inspection.Order order
    matrix.indices, matrix.offsets, matrix.wide_indices = address(indices), address(offsets), indices.itemsize == 8
    matrix.sparse, matrix.stored = True, len(indices)
    with nogil:
        order = inspection.inspect_sparse(&call.job, &matrix)
    call.finish()
    return "readable" if order == inspection.READABLE else "repeated" if order == inspection.REPEATED else "corrupt"


def copy_rows(table, out, int threads):
    cdef Call call = Call(threads)
    cdef rows.Matrix shape = view(out)
    cdef Py_buffer source
    PyObject_GetBuffer(table, &source, PyBUF_STRIDES)
    with nogil:
        layout.copy_rows(&call.job, layout.Copy(
            <const char*>source.buf, source.strides[0], source.strides[1], <char*>shape.values, shape.count,
            shape.columns, source.itemsize))
    PyBuffer_Release(&source)
    call.finish()


def weigh(weights):
    cdef const double* values = <const double*>address(weights)
    cdef Py_ssize_t count = len(weights)
    with nogil:
        weighing = weighting.weigh(values, count)
    return weighing


def settle_weights(weights, weighting.Weighing weighing, out):
    weighting.settle_weights(<const double*>address(weights), len(weights), weighing, <double*>address(out))


def mark_zero_rows(X, marks, int threads) -> bool:
    """Returns whether there is one."""
    cdef Call call = Call(threads)
    cdef rows.Matrix data = view(X)
    cdef uint8_t* out = <uint8_t*>address(marks)
    with nogil:
        inspection.mark_zero_rows(&call.job, &data, out)
    call.finish()
    return memchr(out, True, data.count) != NULL


def square_rows(X, squares, int threads):
    cdef Call call = Call(threads)
    cdef rows.Matrix data = view(X)
    cdef double* out = <double*>address(squares)
    cdef rows.Rows opened
    with nogil:
        limit_threads(&call.job, rows.stored_values(&data))
        rows.open_rows(&call.job, &opened, &data)
        inspection.square_rows(&call.job, &opened, out)
    call.finish()


def all_unit(X, double slack) -> bool:
    cdef Call call = Call(1)
    cdef rows.Matrix data = view(X)
    cdef bint unit
    with nogil:
        unit = inspection.all_unit(&call.job, &data, slack)
    call.finish()
    return unit


def fit(data, settings, centres, labels, reporter):
    cdef Call call = Call(settings.threads, reporter)
    cdef rows.Matrix matrix = view_data(data)
    cdef running.Options options = read_options(settings, centres)
    cdef running.Model model
    model.centres, model.labels = address(centres), <int32_t*>address(labels)
    with nogil:
        fitting.fit(&call.job, &matrix, &options, &model)
    call.finish()
    return model.outcome.inertia, model.outcome.steps, model.outcome.converged, model.used


def bisect(data, norms, nodes, settings, pairs, columns, reporter):
    cdef Call call = Call(settings.threads, reporter)
    cdef rows.Matrix matrix = view_data(data)
    cdef running.Options options = read_options(settings, pairs[0])
    cdef const double* squares = <const double*>address(norms)
    cdef Py_ssize_t i, count = len(nodes)
    room = bytearray(count * sizeof(bisecting.Split))
    cdef bisecting.Split* splits = <bisecting.Split*>address(room)
    for i, node in enumerate(nodes):
        splits[i].picks, splits[i].count = <Py_ssize_t*>address(node.picks), len(node.picks)
        splits[i].variance, splits[i].seed = node.error() / matrix.columns, node.seed
        splits[i].centres, splits[i].columns = address(pairs[i]), <int32_t*>address(columns[i])
    with nogil:
        bisecting.bisect(&call.job, &matrix, squares, &options, splits, count)
    call.finish()
    return [(splits[i].steps, splits[i].halves) for i in range(count)]


def fit_batches(data, settings, batching, centres, masses, reporter):
    cdef Call call = Call(settings.threads, reporter)
    cdef rows.Matrix matrix = view_data(data)
    cdef running.Options options = read_options(settings, centres)
    cdef minibatch.Batching plan = batching._asdict()
    cdef double* masses_out = <double*>address(masses)
    cdef running.Model model
    model.centres = address(centres)
    with nogil:
        minibatch.fit_batches(&call.job, &matrix, &options, &plan, &model, masses_out)
    call.finish()
    return model.outcome.inertia, model.outcome.steps, model.outcome.converged


def learn_chunk(data, centres, masses, labels, squares, double ratio, uint64_t seed, int threads, reporter):
    cdef Call call = Call(threads, reporter)
    cdef rows.Matrix matrix = view_data(data), moved = view(centres)
    cdef double* masses_out = <double*>address(masses)
    cdef int32_t* labels_out = <int32_t*>address(labels)
    cdef double* squares_out = <double*>address(squares)
    with nogil:
        minibatch.learn_chunk(&call.job, &matrix, &moved, masses_out, labels_out, squares_out, ratio, seed)
    call.finish()


def draw_priorities(weights, labels, squares, earlier_masses, double earlier_error, uint64_t seed, masses, importances,
                    priorities) -> float:
    cdef priority.Offer offer = priority.Offer(
        len(labels), len(masses), <const double*>address(weights), <const int32_t*>address(labels),
        <const double*>address(squares), <const double*>address(earlier_masses), earlier_error,
        <double*>address(masses), <double*>address(importances), <double*>address(priorities))
    with nogil:
        error = priority.draw_priorities(offer, seed)
    return error


def seed(data, chosen, int trials, uint64_t seed, double cap, int threads):
    cdef Call call = Call(threads)
    cdef rows.Matrix matrix = view_data(data)
    cdef Py_ssize_t* out = <Py_ssize_t*>address(chosen)
    cdef running.Options options
    options.k, options.seed, options.copy_bytes, options.table_bytes = len(chosen), seed, cap, cap
    with nogil:
        fitting.seed(&call.job, &matrix, &options, trials, out)
    call.finish()


def assign(data, centres, tree, labels, squares, bint measured, int threads) -> float:
    cdef Call call = Call(threads)
    cdef rows.Matrix matrix = view_data(data), given = view(centres), pairs
    cdef int32_t* labels_out = <int32_t*>address(labels)
    cdef double* squares_out = <double*>address(squares)
    cdef double inertia = 0
    cdef double* inertia_out = &inertia if measured else NULL
    cdef trees.Tree way
    if tree is None:
        with nogil:
            predicting.assign(&call.job, &matrix, &given, labels_out, squares_out, inertia_out)
    else:
        held = tree.pairs
        pairs = view(held)
        way.pairs, way.children = &pairs, <const int32_t*>address(tree.children)
        with nogil:
            trees.assign_by_tree(&call.job, &matrix, &way, &given, labels_out, squares_out, inertia_out)
    call.finish()
    return inertia


cdef class Stepper:
    """One thread at a time may use it, and none after it has raised."""
    cdef Call call
    cdef object data
    cdef stepping.Stepper state

    def __cinit__(self, data, Py_ssize_t k, algorithm, double copy_bytes, double table_bytes, int threads):
        cdef rows.Matrix matrix = view_data(data)
        cdef running.Options options = running.Options(
            k, 1, 1, 0, running.GIVEN, NULL, False, 0, running.PLAIN, ALGORITHMS[algorithm], 0, copy_bytes, table_bytes)
        self.call, self.data = Call(threads), data
        stepping.open_stepper(&self.call.job, &self.state, &matrix, &options)

    def step(self, centres, sums, weights, bint measured) -> float:
        cdef rows.Matrix given = view(centres)
        cdef double* sums_out = <double*>address(sums)
        cdef double* weights_out = <double*>address(weights)
        cdef double inertia = 0
        with nogil:
            stepping.take_step(&self.state, &given, NULL, sums_out, weights_out, &inertia if measured else NULL)
        self.call.finish()
        return inertia


def transform(data, centres, distances, int threads):
    cdef Call call = Call(threads)
    cdef rows.Matrix matrix = view_data(data), given = view(centres)
    cdef void* out = address(distances)
    cdef bint single = distances.itemsize == 4
    with nogil:
        transforming.transform(&call.job, &matrix, &given, out, single)
    call.finish()


def take_moments(data, labels, weights, means, squares, column_squares, int threads):
    cdef Call call = Call(threads)
    cdef rows.Matrix matrix = view_data(data)
    cdef const int32_t* given = <const int32_t*>address(labels)
    cdef double* weights_out = <double*>address(weights)
    cdef double* means_out = <double*>address(means)
    cdef double* squares_out = <double*>address(squares)
    cdef double* columns_out = <double*>address(column_squares)
    cdef Py_ssize_t k = len(means)
    with nogil:
        moments.take_moments(&call.job, &matrix, given, k, weights_out, means_out, squares_out, columns_out)
    call.finish()


def sum_distances(data, picks, labels, weights, own, other, totals, int threads):
    cdef Call call = Call(threads)
    cdef rows.Matrix matrix = view_data(data)
    cdef silhouette.Silhouette arrays = silhouette.Silhouette(
        <const Py_ssize_t*>address(picks), <const int32_t*>address(labels), <const double*>address(weights),
        <double*>address(own), <double*>address(other), <const double*>address(totals))
    with nogil:
        silhouette.sum_distances(&call.job, &matrix, &arrays)
    call.finish()
