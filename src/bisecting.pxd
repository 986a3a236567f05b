from libc.stdint cimport int32_t, uint64_t

from kmeans_c._core.job cimport Job, Status
from kmeans_c._core.rows cimport Matrix
from kmeans_c._core.runs cimport Options


cdef struct Half:
    Py_ssize_t count
    double weight, inertia
    Py_ssize_t nonzeros  # of a sparse centre


cdef struct Split:
    Py_ssize_t* picks  # the cluster's rows, rising; afterwards, the first half's come first
    Py_ssize_t count
    double variance  # as in Options
    uint64_t seed
    # The rest are results.
    void* centres  # two rows of the data's width. A sparse centre has its non-zeros at the start of its row,
    int32_t* columns  # and their columns here, likewise.
    Py_ssize_t steps
    Half halves[2]


cdef Status bisect(Job* job, const Matrix* data, const double* norms, const Options* options, Split* splits,
                   Py_ssize_t count) noexcept nogil
