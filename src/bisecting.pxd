from libc.stdint cimport int32_t

from kmeans_c._core.job cimport Job, Status
from kmeans_c._core.rows cimport Matrix
from kmeans_c._core.runs cimport Model, Options


cdef struct Half:
    Py_ssize_t count
    double weight, inertia


# Fork 0 is the root, and each fork has two children: a later fork, or the complement (~) of a leaf's label.
cdef struct Tree:
    const Matrix* pairs  # the children's centres
    const int32_t* children


cdef Status bisect(Job* job, const Matrix* data, Py_ssize_t* picks, Py_ssize_t count, Options options,
                   Model* model, Half* halves) noexcept nogil
cdef Status assign_by_tree(Job* job, const Matrix* data, const Tree* tree, const Matrix* leaves, int32_t* labels,
                           double* distances, double* inertia) noexcept nogil
