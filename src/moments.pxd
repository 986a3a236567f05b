from libc.stdint cimport int32_t

from kmeans_c._core.job cimport Job, Status
from kmeans_c._core.rows cimport Matrix

cdef Status take_moments(Job* job, const Matrix* data, const int32_t* labels, Py_ssize_t k, double* weights,
                         double* means, double* squares, double* column_squares) noexcept nogil
