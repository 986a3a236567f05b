from kmeans_c._core.rows cimport Matrix
from kmeans_c._core.runs cimport Fit

cdef Matrix draw_subset(Fit* fit, Py_ssize_t wanted) noexcept nogil
