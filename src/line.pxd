from kmeans_c._core.runs cimport Fit

cdef bint place_optimum(Fit* fit) noexcept nogil
