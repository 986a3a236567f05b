# cython: language_level=3, boundscheck=False
"""Hands arrays to the Cython API as they are, with no checks of its own."""
from cython.parallel cimport prange
from libc.stdint cimport int32_t, int64_t, uintptr_t

from kmeans_c cimport cython_api as kmc


cdef void* at(array) except? NULL:
    return NULL if array is None else <void*><uintptr_t>array.ctypes.data


cdef int count_down(void* context) noexcept nogil:
    (<int64_t*>context)[0] -= 1
    return (<int64_t*>context)[0] == 0


cdef class Call:
    cdef kmc.Options options
    cdef const kmc.Options* chosen
    cdef object held
    cdef void* x
    cdef void* i
    cdef void* o
    cdef const double* w
    cdef int64_t n, d, stored, polls
    cdef int32_t size
    cdef bint single, sparse

    def __init__(self, X, weights=None, shape=None, index_size=None, stored=None, polls=0, **settings):
        self.held, self.sparse, self.w = (X, weights), hasattr(X, "indptr"), <const double*>at(weights)
        self.n, self.d = shape or X.shape
        self.single, self.x = X is not None and X.dtype.itemsize == 4, at(X.data if self.sparse else X)
        if self.sparse:
            self.i, self.o, self.stored = at(X.indices), at(X.indptr), stored or len(X.data)
            self.size = index_size or X.indices.itemsize
        assert kmc.default_options(&self.options, sizeof(self.options)) == kmc.OK
        self.chosen = &self.options if settings or polls else NULL
        cdef kmc.Options* o = &self.options
        o.size, o.seed, o.tol = settings.get("size", o.size), settings.get("seed", o.seed), settings.get("tol", o.tol)
        o.n_init, o.max_iter = settings.get("n_init", o.n_init), settings.get("max_iter", o.max_iter)
        o.init, o.refine = settings.get("init", o.init), settings.get("refine", o.refine)
        o.algorithm, o.threads = settings.get("algorithm", o.algorithm), settings.get("threads", o.threads)
        o.n_local_trials = settings.get("n_local_trials", o.n_local_trials)
        o.copy_bytes = o.bounds_bytes = settings.get("cap", o.bounds_bytes)
        if polls:
            self.polls, o.interrupt, o.context = polls, count_down, &self.polls

    def fit(self, int64_t k, start, centres, labels):
        cdef void* s = at(start)
        cdef void* c = at(centres)
        cdef int32_t* named = <int32_t*>at(labels)
        cdef kmc.Outcome outcome = kmc.Outcome(0, 0, 0, 0)
        with nogil:
            if self.sparse and self.single:
                status = kmc.fit_csr_f32(<float*>self.x, self.i, self.o, self.size, self.stored, self.n, self.d, self.w,
                                         k, <float*>s, self.chosen, <float*>c, named, &outcome)
            elif self.sparse:
                status = kmc.fit_csr_f64(<double*>self.x, self.i, self.o, self.size, self.stored, self.n, self.d,
                                         self.w, k, <double*>s, self.chosen, <double*>c, named, &outcome)
            elif self.single:
                status = kmc.fit_dense_f32(<float*>self.x, self.n, self.d, self.w, k, <float*>s, self.chosen,
                                           <float*>c, named, &outcome)
            else:
                status = kmc.fit_dense_f64(<double*>self.x, self.n, self.d, self.w, k, <double*>s, self.chosen,
                                           <double*>c, named, &outcome)
        return status, outcome

    def seed(self, int64_t k, chosen):
        cdef int64_t* out = <int64_t*>at(chosen)
        if self.sparse and self.single:
            return kmc.kmeans_plusplus_csr_f32(<float*>self.x, self.i, self.o, self.size, self.stored, self.n, self.d,
                                               self.w, k, self.chosen, out)
        if self.sparse:
            return kmc.kmeans_plusplus_csr_f64(<double*>self.x, self.i, self.o, self.size, self.stored, self.n, self.d,
                                               self.w, k, self.chosen, out)
        if self.single:
            return kmc.kmeans_plusplus_dense_f32(<float*>self.x, self.n, self.d, self.w, k, self.chosen, out)
        return kmc.kmeans_plusplus_dense_f64(<double*>self.x, self.n, self.d, self.w, k, self.chosen, out)

    def nearest(self, int64_t k, centres, labels, squares):
        cdef void* c = at(centres)
        cdef int32_t* named = <int32_t*>at(labels)
        cdef double* out = <double*>at(squares)
        if self.sparse and self.single:
            return kmc.nearest_csr_f32(<float*>self.x, self.i, self.o, self.size, self.stored, self.n, self.d, k,
                                       <float*>c, self.chosen, named, out)
        if self.sparse:
            return kmc.nearest_csr_f64(<double*>self.x, self.i, self.o, self.size, self.stored, self.n, self.d, k,
                                       <double*>c, self.chosen, named, out)
        if self.single:
            return kmc.nearest_dense_f32(<float*>self.x, self.n, self.d, k, <float*>c, self.chosen, named, out)
        return kmc.nearest_dense_f64(<double*>self.x, self.n, self.d, k, <double*>c, self.chosen, named, out)

    def step(self, int64_t k, centres, sums, weights, labels, inertia):
        cdef void* c = at(centres)
        cdef double* s = <double*>at(sums)
        cdef double* w = <double*>at(weights)
        cdef int32_t* named = <int32_t*>at(labels)
        cdef double* out = <double*>at(inertia)
        if self.sparse and self.single:
            return kmc.step_csr_f32(<float*>self.x, self.i, self.o, self.size, self.stored, self.n, self.d, self.w, k,
                                    <float*>c, self.chosen, s, w, named, out)
        if self.sparse:
            return kmc.step_csr_f64(<double*>self.x, self.i, self.o, self.size, self.stored, self.n, self.d, self.w, k,
                                    <double*>c, self.chosen, s, w, named, out)
        if self.single:
            return kmc.step_dense_f32(<float*>self.x, self.n, self.d, self.w, k, <float*>c, self.chosen, s, w, named,
                                      out)
        return kmc.step_dense_f64(<double*>self.x, self.n, self.d, self.w, k, <double*>c, self.chosen, s, w, named, out)


def fit_each(const double[:, :, ::1] tables, double[:, :, ::1] centres, int32_t threads):
    """Inside a parallel loop, while this thread keeps the GIL. Returns how many failed."""
    cdef kmc.Options options
    kmc.default_options(&options, sizeof(options))
    options.threads = threads
    return fit_in_parallel(&tables[0, 0, 0], tables.shape[0], tables.shape[1], tables.shape[2], centres.shape[1],
                           &options, &centres[0, 0, 0])


cdef int fit_in_parallel(const double* tables, int count, int64_t n, int64_t d, int64_t k, const kmc.Options* options,
                         double* centres) noexcept nogil:
    cdef int i, failed = 0
    for i in prange(count, num_threads=3):
        failed += kmc.fit_dense_f64(tables + i * n * d, n, d, NULL, k, NULL, options, centres + i * k * d, NULL,
                                    NULL) != kmc.OK
    return failed


def text(int status):
    return kmc.status_text(status).decode()


def facts():
    cdef kmc.Options options
    return kmc.api_version(), kmc.default_options(NULL, sizeof(options)), kmc.default_options(&options, 8)
