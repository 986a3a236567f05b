from libc.stdint cimport int32_t

from kmeans_c._core.centres cimport Centres, Compensated
from kmeans_c._core.job cimport Job
from kmeans_c._core.rows cimport Rows


# One cluster within one stripe of rows. Its sums follow it in memory, then their rounding errors.
cdef struct Tally:
    Py_ssize_t count  # rows of positive weight
    bint touched
    Compensated weight
    double size  # of the terms now in the sums
    double size_passed, weight_passed  # of all that came and went, which bounds the drift


cdef struct Move:
    int32_t id, source, target


# Weighted sums for each cluster, kept up to date from the rows that move.
cdef struct Means:
    Job* job
    const Rows* rows
    Centres* centres
    bint single  # whether centres are rounded to float32
    Py_ssize_t stripes, shares
    char* tallies
    Py_ssize_t tally_bytes, errors_at
    bint used
    int32_t* counted  # each row's cluster, once the listed moves are applied
    Move* moves  # listed at the start of each block
    Py_ssize_t* move_counts
    double* shifts  # for each centre: its last move, squared


cdef void open_means(Job* job, Means* means, const Rows* rows, Centres* centres, bint single) noexcept nogil
cdef void reset_means(Means* means) noexcept nogil
cdef void list_moves(Means* means, Py_ssize_t block, const int32_t* labels) noexcept nogil
cdef Py_ssize_t count_moves(const Means* means) noexcept nogil
cdef double update_means(Means* means) noexcept nogil
cdef double mean_variance(Means* means) noexcept nogil
