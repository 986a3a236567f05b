cdef struct Weighing:
    bint finite
    double least, most
    double unit  # a power of two, which keeps weighted sums in range and changes no digit
    bint usable  # as they are; if not, `settle_weights` makes them so


cdef Weighing weigh(const double* weights, Py_ssize_t count) noexcept nogil
cdef void settle_weights(const double* weights, Py_ssize_t count, Weighing weighing, double* out) noexcept nogil
