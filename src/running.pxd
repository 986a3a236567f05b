from libc.stdint cimport int32_t, uint64_t

from kmeans_c._core.centres cimport Centres
from kmeans_c._core.job cimport Job
from kmeans_c._core.rows cimport Rows


# Centres that are the means of all the rows that they ever took.
cdef struct Running:
    Job* job
    Centres* centres
    double* masses  # for each centre: the weight of those rows or, for unit rows, the length of their sum


cdef double absorb(Running* running, const Rows* rows, const int32_t* labels, bint measured) noexcept nogil
cdef void reassign(Running* running, const Rows* rows, const double* squares, double ratio,
                   uint64_t* state) noexcept nogil
