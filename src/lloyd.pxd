from libc.stdint cimport int32_t

from kmeans_c._core.centres cimport Centres
from kmeans_c._core.elkan cimport Bounds
from kmeans_c._core.nearest cimport Search
from kmeans_c._core.screen cimport Screen
from kmeans_c._core.sums cimport Sums


# All that one run keeps between its steps.
cdef struct Iteration:
    Search search
    Sums sums
    bint bounded
    Bounds bounds
    int32_t* labels
    bint by_weight  # whether the tolerance is for the weighted mean of the squared shifts, not their sum
    double tol
    double tolerance  # tol in the data's units; negative until it is first needed


cdef struct Outcome:
    double inertia
    Py_ssize_t steps
    bint converged


cdef void open_iteration(Iteration* iteration, const Screen* screen, Centres* centres, bint single,
                         int group_size, double tol) noexcept nogil
cdef Py_ssize_t relabel(Iteration* iteration, const double* shifts) noexcept nogil
cdef Outcome converge(Iteration* iteration, const double* shifts, Py_ssize_t max_iter) noexcept nogil
cdef Outcome iterate(Iteration* iteration, const double* shifts, Py_ssize_t max_iter) noexcept nogil
