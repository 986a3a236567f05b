from kmeans_c._core.job cimport Job
from kmeans_c._core.rows cimport Rows
from kmeans_c._core.tiles cimport Frame

cdef double choose_scale(const Rows* rows, double* origin) noexcept nogil
cdef bint is_float32_scale(double scale) noexcept nogil
cdef Frame choose_frame(Job* job, const Rows* rows) noexcept nogil
