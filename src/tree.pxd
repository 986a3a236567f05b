from libc.stdint cimport int32_t

from kmeans_c._core.job cimport Job, Status
from kmeans_c._core.rows cimport Matrix


# Fork 0 is the root, and each fork has two children: a later fork, or the complement (~) of a leaf's label.
cdef struct Tree:
    const Matrix* pairs  # the children's centres
    const int32_t* children


cdef Status assign_by_tree(Job* job, const Matrix* data, const Tree* tree, const Matrix* leaves, int32_t* labels,
                           double* distances, double* inertia) noexcept nogil
