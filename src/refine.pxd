from kmeans_c._core.runs cimport Fit

cdef void refine(Fit* fit) noexcept nogil
