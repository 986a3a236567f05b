from kmeans_c._core.job cimport Job
from kmeans_c._core.rows cimport Rows
from kmeans_c._core.tiles cimport Frame

cdef Frame choose_frame(Job* job, const Rows* rows) noexcept nogil
