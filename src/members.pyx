"""The rows of positive weight, listed by cluster."""
from libc.stdint cimport int32_t

from kmeans_c._core.job cimport OK, Job, allocate
from kmeans_c._core.rows cimport Rows, weight_of


cdef Members list_members(Job* job, const Rows* rows, const int32_t* labels, Py_ssize_t k) noexcept nogil:
    cdef Members members = Members(<Py_ssize_t*>allocate(job, rows.data.count, sizeof(Py_ssize_t)),
                                   <Py_ssize_t*>allocate(job, k + 1, sizeof(Py_ssize_t)))
    if job.status != OK:
        return members
    cdef Py_ssize_t* ends = members.starts + 1
    cdef Py_ssize_t i, j, listed = 0
    for i in range(rows.data.count):
        ends[labels[i]] += weight_of(rows, i) > 0
    for j in range(k):
        ends[j], listed = listed, listed + ends[j]
    for i in range(rows.data.count):
        if weight_of(rows, i) > 0:
            members.rows[ends[labels[i]]] = i
            ends[labels[i]] += 1
    return members
