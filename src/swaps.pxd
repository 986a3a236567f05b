from libc.stdint cimport uint64_t

from kmeans_c._core.descent cimport Descent


cdef struct Effort:
    double least_steps, most_steps  # where single centres hardly matter, and where they matter most
    double patience  # trials that gains have not paid for


cdef bint search_swaps(Descent* descent, uint64_t* state, Effort effort, bint kick) noexcept nogil
