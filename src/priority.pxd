from libc.stdint cimport int32_t, uint64_t


cdef struct Offer:
    Py_ssize_t count, k
    const double* weights
    const int32_t* labels
    const double* squares
    const double* earlier_masses  # of each cluster, before these rows
    double earlier_error
    # The rest are results.
    double* masses  # of these rows alone; they must start at zero
    double* importances
    double* priorities


cdef double draw_priorities(Offer offer, uint64_t seed) noexcept nogil
