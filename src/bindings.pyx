"""The door from Python to the core: buffers in, status codes out as exceptions.

Nothing here checks its arguments; kmeans_c/_data.py and _parameters.py do.
"""
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, uint64_t

from kmeans_c._core cimport fit as fitting, inspection, predict as predicting, rows, runs as running
from kmeans_c._core cimport transform as transforming
from kmeans_c._core.elkan cimport AUTO, ELKAN, LLOYD
from kmeans_c._core.job cimport NO_MEMORY, OK, OUT_OF_RANGE, POLL, REFINED, SEEDED, SETTLED, STEPPED, UNDERFLOW
from kmeans_c._core.job cimport WITHIN_TOLERANCE, Job, Report
from kmeans_c._core.tiles cimport FLOAT16, FLOAT32, FLOAT64, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64

from kmeans_c._core.threads import allowed_threads, runtime as openmp_runtime
from kmeans_c._core.tiles import level as simd_level, supported_levels

__all__ = ["allowed_threads", "openmp_runtime", "simd_level", "supported_levels"]


cdef extern from *:
    const char* KMEANS_C_VERSION

version = KMEANS_C_VERSION.decode()

VALUE_TYPES = {
    ("f", 8): FLOAT64, ("f", 4): FLOAT32, ("f", 2): FLOAT16, ("b", 1): UINT8,
    ("i", 1): INT8, ("i", 2): INT16, ("i", 4): INT32, ("i", 8): INT64,
    ("u", 1): UINT8, ("u", 2): UINT16, ("u", 4): UINT32, ("u", 8): UINT64,
}
ALGORITHMS = {"lloyd": LLOYD, "full": LLOYD, "elkan": ELKAN, "auto": AUTO}
REFINEMENTS = {None: running.PLAIN, "auto": running.BRISK, "thorough": running.THOROUGH}
EVENTS = {
    SEEDED: "seeded", STEPPED: "stepped", SETTLED: "settled", WITHIN_TOLERANCE: "within tolerance", REFINED: "refined",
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


cdef rows.Matrix view(X, weights) except *:
    cdef bint sparse = hasattr(X, "indptr")
    values = X.data if sparse else X
    dtype = values.dtype
    count, columns = X.shape
    value_type = VALUE_TYPES[dtype.kind, dtype.itemsize]
    cdef rows.Matrix matrix = rows.dense_matrix(address(values), value_type, count, columns)
    matrix.weights = <const double*>address(weights)
    if sparse:
        matrix.sparse, matrix.wide_indices = True, X.indices.itemsize == 8
        matrix.indices, matrix.offsets = address(X.indices), address(X.indptr)
    return matrix


cdef class Call:
    """A job, with the Python side of its listener."""
    cdef Job job
    cdef object on_event
    cdef object error

    def __cinit__(self, int threads, on_event=None):
        self.job = Job(OK, threads, listen, <void*>self, on_event is not None, 0, 0, NULL)
        self.on_event = on_event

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
                call.on_event(EVENTS[report.event], report.step, report.value, report.tolerance)
        except BaseException as error:
            call.error = error
        return call.error is not None


def inspect_sparse(offsets, indices, Py_ssize_t columns) -> str:
    cdef rows.Matrix matrix = rows.dense_matrix(NULL, FLOAT64, len(offsets) - 1, columns)
    cdef Py_ssize_t stored = len(indices)
    cdef inspection.Order order
    matrix.indices, matrix.offsets, matrix.wide_indices = address(indices), address(offsets), indices.itemsize == 8
    with nogil:
        order = inspection.inspect_sparse(&matrix, stored)
    return "readable" if order == inspection.READABLE else "repeated" if order == inspection.REPEATED else "corrupt"


def fit(X, weights, start, centres, labels, Py_ssize_t runs, uint64_t seed, Py_ssize_t max_iter, double tol,
        refine, str algorithm, double copy_bytes, double table_bytes, int threads, on_event):
    cdef Call call = Call(threads, on_event)
    cdef rows.Matrix data = view(X, weights)
    cdef bint named = isinstance(start, str)
    cdef const void* given = address(None if named else start)
    cdef running.Options options = running.Options(
        len(centres), runs, max_iter, tol,
        running.GIVEN if not named else running.RANDOM if start == "random" else running.GREEDY,
        given, centres.itemsize == 4, seed, REFINEMENTS[refine], ALGORITHMS[algorithm], copy_bytes, table_bytes)
    cdef running.Model model
    model.centres, model.labels = address(centres), <int32_t*>address(labels)
    with nogil:
        fitting.fit(&call.job, &data, &options, &model)
    call.finish()
    return model.outcome.inertia, model.outcome.steps, model.outcome.converged, model.used


def seed(X, weights, chosen, int trials, uint64_t seed, double copy_bytes, int threads):
    cdef Call call = Call(threads)
    cdef rows.Matrix data = view(X, weights)
    cdef Py_ssize_t* out = <Py_ssize_t*>address(chosen)
    cdef running.Options options
    options.k, options.seed, options.copy_bytes = len(chosen), seed, copy_bytes
    with nogil:
        fitting.seed(&call.job, &data, &options, trials, out)
    call.finish()


def assign(X, weights, centres, labels, distances, bint measured, int threads) -> float:
    cdef Call call = Call(threads)
    cdef rows.Matrix data = view(X, weights), given = view(centres, None)
    cdef int32_t* labels_out = <int32_t*>address(labels)
    cdef double* distances_out = <double*>address(distances)
    cdef double inertia = 0
    with nogil:
        predicting.assign(&call.job, &data, &given, labels_out, distances_out, &inertia if measured else NULL)
    call.finish()
    return inertia


def transform(X, centres, distances, int threads):
    cdef Call call = Call(threads)
    cdef rows.Matrix data = view(X, None), given = view(centres, None)
    cdef void* out = address(distances)
    cdef bint single = distances.itemsize == 4
    with nogil:
        transforming.transform(&call.job, &data, &given, out, single)
    call.finish()
