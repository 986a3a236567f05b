from libc.stdint cimport int32_t

from kmeans_c._core.job cimport Job, Status
from kmeans_c._core.rows cimport Matrix, Rows
from kmeans_c._core.runs cimport Fit, Options


# It may take any number of steps, and must stay where it is in memory.
cdef struct Stepper:
    Fit fit
    Options options  # only k, the algorithm and the caps count
    bint begun
    Rows given
    double* shifts
    double* totals
    double* weights


cdef void open_stepper(Job* job, Stepper* stepper, const Matrix* data, const Options* options) noexcept nogil
cdef Status take_step(Stepper* stepper, const Matrix* given, int32_t* labels, double* totals, double* weights,
                      double* inertia) noexcept nogil
