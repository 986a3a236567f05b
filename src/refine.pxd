from kmeans_c._core.runs cimport Fit

cdef bint refine(Fit* fit, bint twin) noexcept nogil
