"""A weighted sample of the rows, whose inertia for any centres is close to that of them all.

Half of it is shared evenly among the best fit's clusters, and half goes by each row's error (sensitivity
sampling: Bachem, Lucic and Krause, 2017). So small clusters and outliers are in it.
"""
from libc.stdint cimport int32_t

from kmeans_c._core.job cimport OK, allocate, free_since
from kmeans_c._core.reference cimport measure
from kmeans_c._core.rows cimport Matrix, Rows, pick_rows, weight_of
from kmeans_c._core.runs cimport Fit
from kmeans_c._core.sampling cimport uniform
from kmeans_c._core.threads cimport stopped


cdef enum:
    POLL_ROWS = 1 << 20


cdef struct Stratum:
    double weight  # of the cluster; then the chance that a unit of it is picked
    double due  # a row is taken whenever this passes 1, which spreads the picks evenly


cdef Py_ssize_t choose_rows(Fit* fit, Py_ssize_t wanted, Py_ssize_t* picks, double* weights) noexcept nogil:
    """Picks at most `wanted` + k rows, and returns how many."""
    cdef const Rows* rows = &fit.rows
    cdef const int32_t* labels = fit.model.labels
    cdef Py_ssize_t i, j, count = 0, k = fit.centres.count
    cdef void* mark = fit.job.allocations
    cdef Stratum* strata = <Stratum*>allocate(fit.job, k, sizeof(Stratum))
    cdef double* distances = <double*>allocate(fit.job, rows.data.count, sizeof(double))
    cdef double weight, chance, inertia = measure(fit.job, rows, &fit.centres, labels, distances)
    if fit.job.status != OK:
        return 0
    for i in range(rows.data.count):
        if i % POLL_ROWS == 0 and stopped(fit.job, 0):
            break
        strata[labels[i]].weight += weight_of(rows, i)
    for j in range(k):
        strata[j] = Stratum(0.5 * wanted / k / strata[j].weight if strata[j].weight else 0, uniform(&fit.state))
    for i in range(rows.data.count):
        if i % POLL_ROWS == 0 and stopped(fit.job, 0):
            break
        j, weight = labels[i], weight_of(rows, i)
        chance = min(weight * distances[i] / inertia * (0.5 * wanted) + weight * strata[j].weight, 1.0)
        strata[j].due += chance
        if strata[j].due >= 1 and count < wanted + k:
            strata[j].due -= 1
            picks[count], weights[count] = i, weight / chance
            count += 1
    free_since(fit.job, mark)
    return count


cdef Matrix draw_subset(Fit* fit, Py_ssize_t wanted) noexcept nogil:
    """About `wanted` rows. The centres must be the best fit's."""
    cdef Py_ssize_t* picks = <Py_ssize_t*>allocate(fit.job, wanted + fit.centres.count, sizeof(Py_ssize_t))
    cdef double* weights = <double*>allocate(fit.job, wanted + fit.centres.count, sizeof(double))
    return pick_rows(fit.job, &fit.rows.data, picks, choose_rows(fit, wanted, picks, weights), weights)
