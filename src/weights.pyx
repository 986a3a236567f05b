"""The callers' weights, brought into the range that the sums need."""
from libc.math cimport INFINITY, ilogb, ldexp

# Of the greatest weight. Products with a lesser one would lose their digits to underflow, so it counts as 0.
cdef double NEGLIGIBLE = 1e-150


cdef Weighing weigh(const double* weights, Py_ssize_t count) noexcept nogil:
    cdef double weight, least = INFINITY, least_positive = INFINITY, most = 0, unit = 1
    cdef bint finite = True
    cdef Py_ssize_t i
    for i in range(count):
        weight = weights[i]
        finite &= weight - weight == 0
        least, most = min(least, weight), max(most, weight)
        least_positive = min(least_positive, weight if weight > 0 else INFINITY)
    if finite and most > 0 and not 1e-9 < most < 1e9:
        unit = ldexp(1, ilogb(most))
    return Weighing(finite, least, most, unit, unit == 1 and not least_positive < most * NEGLIGIBLE)


cdef void settle_weights(const double* weights, Py_ssize_t count, Weighing weighing, double* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = 0 if weights[i] < weighing.most * NEGLIGIBLE else weights[i] / weighing.unit
