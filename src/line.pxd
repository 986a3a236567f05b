from kmeans_c._core.runs cimport Fit

cdef void place_optimum(Fit* fit) noexcept nogil
