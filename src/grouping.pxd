from libc.stdint cimport int32_t

from kmeans_c._core.centres cimport Centres
from kmeans_c._core.job cimport Job


cdef struct Keyed:
    double key
    int32_t index


cdef void sort_by_key(Keyed* items, Py_ssize_t count) noexcept nogil
cdef void order_by_closeness(Job* job, const Centres* centres, Py_ssize_t group_size, int32_t* order) noexcept nogil
