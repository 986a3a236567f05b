"""The callers' weights, brought into the range that the sums need."""
from libc.math cimport ilogb, ldexp

from kmeans_c._core.tiles cimport Range, tiles

# Of the greatest weight. Products with a lesser one would lose their digits to underflow, so it counts as 0.
cdef double NEGLIGIBLE = 1e-150


cdef Weighing weigh(const double* weights, Py_ssize_t count) noexcept nogil:
    cdef Range found = tiles.range_of(weights, count)
    cdef double unit = 1
    if found.finite and found.most > 0 and not 1e-9 < found.most < 1e9:
        unit = ldexp(1, ilogb(found.most))
    return Weighing(found.finite, found.least, found.most, unit,
                    unit == 1 and not found.least_positive < found.most * NEGLIGIBLE)


cdef void settle_weights(const double* weights, Py_ssize_t count, Weighing weighing, double* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = 0 if weights[i] < weighing.most * NEGLIGIBLE else weights[i] / weighing.unit
