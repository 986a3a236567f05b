"""Entry point: one Lloyd step up to the division, for callers who add up the steps of several parts of the data."""
from libc.stdint cimport int32_t
from libc.string cimport memset

from kmeans_c._core.centres cimport Centres, Walk, next_column, open_centres, walk_centre
from kmeans_c._core.job cimport Job, Status, allocate, free_since
from kmeans_c._core.predict cimport assign
from kmeans_c._core.rows cimport Matrix, Rows, open_rows
from kmeans_c._core.sums cimport Sums, Tally, add_up, merged_sum, merged_tally, open_sums
from kmeans_c._core.threads cimport run_tasks


cdef struct Step:
    Sums sums
    double* totals
    double* weights


cdef void store_task(void* context, Py_ssize_t j, int thread) noexcept nogil:
    cdef Step* step = <Step*>context
    cdef double* total = step.totals + j * step.sums.centres.columns
    cdef Tally tally = merged_tally(&step.sums, j)
    cdef Walk walk = walk_centre(step.sums.centres, j)
    cdef Py_ssize_t column
    step.weights[j] = tally.weight.sum + tally.weight.error
    memset(total, 0, step.sums.centres.columns * sizeof(double))
    while next_column(&walk, &column):
        total[column] = merged_sum(&step.sums, j, column)


cdef Status take_step(Job* job, const Matrix* data, const Matrix* given, int32_t* labels, double* totals,
                      double* weights, double* inertia) noexcept nogil:
    """Each centre's weighted sum of rows, and their weight. `labels` and `inertia` may be NULL."""
    cdef void* mark = job.allocations
    cdef Rows rows
    cdef Centres supports  # only to record which sparse columns have a sum
    cdef Step step
    step.totals, step.weights = totals, weights
    if labels == NULL:
        labels = <int32_t*>allocate(job, data.count, sizeof(int32_t))
    assign(job, data, given, labels, NULL, inertia)
    open_rows(job, &rows, data)
    open_centres(job, &supports, given.count, data)
    open_sums(job, &step.sums, &rows, &supports, False)
    add_up(&step.sums, labels)
    run_tasks(job, store_task, &step, given.count, 2.0 * step.sums.stripes * given.count * data.columns)
    free_since(job, mark)
    return job.status
