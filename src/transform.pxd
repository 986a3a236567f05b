from kmeans_c._core.job cimport Job, Status
from kmeans_c._core.rows cimport Matrix

cdef Status transform(Job* job, const Matrix* data, const Matrix* given, void* out, bint single) noexcept nogil
