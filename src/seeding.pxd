from libc.stdint cimport uint64_t

from kmeans_c._core.screen cimport Screen

cdef int default_trials(Py_ssize_t k) noexcept nogil
cdef void seed_greedily(const Screen* screen, Py_ssize_t k, int trials, double table_bytes, uint64_t* state,
                        Py_ssize_t* chosen) noexcept nogil
cdef void seed_randomly(const Screen* screen, Py_ssize_t k, uint64_t* state, Py_ssize_t* chosen) noexcept nogil
