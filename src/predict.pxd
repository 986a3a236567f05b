from libc.stdint cimport int32_t

from kmeans_c._core.job cimport Job, Status
from kmeans_c._core.rows cimport Matrix

cdef Status assign(Job* job, const Matrix* data, const Matrix* given, int32_t* labels, double* distances,
                   double* inertia) noexcept nogil
