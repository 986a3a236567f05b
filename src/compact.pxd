from libc.stdint cimport int32_t

from kmeans_c._core.job cimport Job
from kmeans_c._core.rows cimport Matrix


cdef struct Compact:
    Matrix rows
    int32_t* columns  # the original of each column in use


cdef void compact_columns(Job* job, Compact* compact, const Matrix* data) noexcept nogil
