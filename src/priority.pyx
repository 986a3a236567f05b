"""Entry point: which rows of a stream its sample should keep. It trusts its arguments."""
from libc.stdint cimport uint64_t

from kmeans_c._core.sampling cimport uniform


cdef double draw_priorities(Offer offer, uint64_t seed) noexcept nogil:
    """Returns the rows' inertia. A row is important if it is far from its centre or in a light cluster."""
    cdef double weight, importance, error = 0, total = 0
    cdef Py_ssize_t i, j
    for i in range(offer.count):
        offer.masses[offer.labels[i]] += offer.weights[i]
        error += offer.weights[i] * offer.squares[i]
    for j in range(offer.k):
        total += offer.earlier_masses[j] + offer.masses[j]
    cdef double mean_mass = total / offer.k, all_error = offer.earlier_error + error
    for i in range(offer.count):
        weight, j = offer.weights[i], offer.labels[i]
        offer.importances[i] = offer.priorities[i] = 0
        if weight > 0:
            importance = weight + weight / (offer.earlier_masses[j] + offer.masses[j]) * mean_mass
            importance += weight * offer.squares[i] / all_error * total if all_error else 0
            offer.importances[i], offer.priorities[i] = importance, importance / (1 - uniform(&seed))
    return error
