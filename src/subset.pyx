"""A weighted sample of the rows, whose inertia for any centres is close to that of them all.

Half of it is shared evenly among the best fit's clusters, and half goes by each row's error (sensitivity
sampling: Bachem, Lucic and Krause, 2017). So small clusters and outliers are in it.
"""
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from kmeans_c._core.job cimport OK, Job, allocate, free_since
from kmeans_c._core.reference cimport measure
from kmeans_c._core.rows cimport Matrix, Rows, offset_of, weight_of
from kmeans_c._core.runs cimport Fit
from kmeans_c._core.sampling cimport uniform
from kmeans_c._core.threads cimport run_tasks, stopped


cdef enum:
    POLL_ROWS = 1 << 20


cdef struct Stratum:
    double weight  # of the cluster; then the chance that a unit of it is picked
    double due  # a row is taken whenever this passes 1, which spreads the picks evenly


cdef struct Subset:
    const Rows* rows
    Py_ssize_t* picks
    Matrix copy


cdef Py_ssize_t pick_rows(Fit* fit, Py_ssize_t wanted, Py_ssize_t* picks, double* weights) noexcept nogil:
    """Picks at most `wanted` + k rows, and returns how many."""
    cdef const Rows* rows = &fit.rows
    cdef const int32_t* labels = fit.model.labels
    cdef Py_ssize_t i, j, count = 0, k = fit.centres.count
    cdef void* mark = fit.job.allocations
    cdef Stratum* strata = <Stratum*>allocate(fit.job, k, sizeof(Stratum))
    cdef double* distances = <double*>allocate(fit.job, rows.data.count, sizeof(double))
    cdef double weight, chance, per_error = 0.5 * wanted / measure(fit.job, rows, &fit.centres, labels, distances)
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
        chance = min(weight * distances[i] * per_error + weight * strata[j].weight, 1.0)
        strata[j].due += chance
        if strata[j].due >= 1 and count < wanted + k:
            strata[j].due -= 1
            picks[count], weights[count] = i, weight / chance
            count += 1
    free_since(fit.job, mark)
    return count


cdef void copy_task(void* context, Py_ssize_t index, int thread) noexcept nogil:
    cdef Subset* subset = <Subset*>context
    cdef const Matrix* data = &subset.rows.data
    cdef Py_ssize_t source = offset_of(data, subset.picks[index]), target = offset_of(&subset.copy, index)
    cdef Py_ssize_t length = offset_of(&subset.copy, index + 1) - target, size = subset.rows.value_size
    memcpy(<char*>subset.copy.values + target * size, <const char*>data.values + source * size, length * size)
    if data.sparse:
        size = 8 if data.wide_indices else 4
        memcpy(<char*>subset.copy.indices + target * size, <const char*>data.indices + source * size, length * size)


cdef void lay_out_sparse(Job* job, Subset* subset) noexcept nogil:
    cdef const Matrix* data = &subset.rows.data
    cdef Py_ssize_t i, stored = 0, size = 8 if data.wide_indices else 4
    subset.copy.offsets = allocate(job, subset.copy.count + 1, size)
    for i in range(subset.copy.count if job.status == OK else 0):
        stored += offset_of(data, subset.picks[i] + 1) - offset_of(data, subset.picks[i])
        if data.wide_indices:
            (<int64_t*>subset.copy.offsets)[i + 1] = stored
        else:
            (<int32_t*>subset.copy.offsets)[i + 1] = <int32_t>stored
    subset.copy.indices = allocate(job, stored, size)


cdef Matrix draw_subset(Fit* fit, Py_ssize_t wanted) noexcept nogil:
    """A copy of about `wanted` rows, stored as the data is. The centres must be the best fit's."""
    cdef Job* job = fit.job
    cdef Py_ssize_t stored, room = wanted + fit.centres.count
    cdef Subset subset = Subset(&fit.rows, <Py_ssize_t*>allocate(job, room, sizeof(Py_ssize_t)), fit.rows.data)
    subset.copy.weights = <double*>allocate(job, room, sizeof(double))
    subset.copy.count = pick_rows(fit, wanted, subset.picks, <double*>subset.copy.weights)
    if subset.copy.sparse:
        lay_out_sparse(job, &subset)
    if job.status == OK:
        stored = offset_of(&subset.copy, subset.copy.count)
        subset.copy.values = allocate(job, stored, fit.rows.value_size)
        run_tasks(job, copy_task, &subset, subset.copy.count, 50.0 * subset.copy.count + stored)
    return subset.copy
