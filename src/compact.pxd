from libc.stdint cimport int32_t

from kmeans_c._core.job cimport Job
from kmeans_c._core.rows cimport Matrix


cdef struct Compact:
    Matrix rows
    int32_t* columns  # the original of each column in use
    Py_ssize_t used, all_columns


cdef void compact_columns(Job* job, Compact* compact, const Matrix* data) noexcept nogil
cdef void restore_columns(const Compact* compact, const void* centres, Py_ssize_t count, bint single,
                          void* out) noexcept nogil
