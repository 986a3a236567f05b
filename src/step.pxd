from libc.stdint cimport int32_t

from kmeans_c._core.job cimport Job, Status
from kmeans_c._core.rows cimport Matrix

cdef Status take_step(Job* job, const Matrix* data, const Matrix* given, int32_t* labels, double* totals,
                      double* weights, double* inertia) noexcept nogil
