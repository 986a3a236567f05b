from kmeans_c._core.sums cimport Sums

cdef void move_to_means(Sums* sums) noexcept nogil
cdef double update_means(Sums* sums) noexcept nogil
cdef double mean_variance(Sums* sums) noexcept nogil
cdef double error_less_norms(const Sums* sums, Py_ssize_t j) noexcept nogil
