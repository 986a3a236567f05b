from libc.stdint cimport int32_t

from kmeans_c._core.job cimport Job
from kmeans_c._core.rows cimport Rows


# Cluster j has rows[starts[j]] up to rows[starts[j + 1]], rising.
cdef struct Members:
    Py_ssize_t* rows
    Py_ssize_t* starts


cdef Members list_members(Job* job, const Rows* rows, const int32_t* labels, Py_ssize_t k) noexcept nogil
