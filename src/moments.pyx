"""Entry point: the means of given clusters, and how their rows spread about them. It trusts its arguments."""
from libc.stdint cimport int32_t
from libc.string cimport memset

from kmeans_c._core.centres cimport Centres, Walk, centre_of, next_column, open_centres, place_centres
from kmeans_c._core.centres cimport check_range, scale_centre, store_centres, walk_centre
from kmeans_c._core.job cimport OK, Job, Scratch, Status, allocate, allocate_scratch, free_since, own
from kmeans_c._core.means cimport move_to_means
from kmeans_c._core.members cimport Members, list_members
from kmeans_c._core.reference cimport check_scale, measure
from kmeans_c._core.rows cimport Matrix, Row, Rows, open_rows, pass_cycles, prefetch_row, read_row, rows_ahead
from kmeans_c._core.rows cimport weight_of
from kmeans_c._core.sums cimport Sums, add_up, merged_tally, open_sums
from kmeans_c._core.threads cimport limit_threads, run_tasks, stopped
from kmeans_c._core.tiles cimport Tally


cdef struct Work:
    Job* job
    Rows rows
    Centres centres
    Sums sums
    const int32_t* labels
    Members members
    Scratch present  # for each sparse column: the weight of the rows that store it
    double* column_squares


cdef void start_on_members(Work* work) noexcept nogil:
    """A centre ignores a move within rounding, so the mean of identical rows is then exactly that row."""
    cdef Py_ssize_t* chosen = <Py_ssize_t*>allocate(work.job, work.centres.count, sizeof(Py_ssize_t))
    if chosen == NULL:
        return
    cdef Py_ssize_t i = 0, left = work.centres.count
    memset(chosen, -1, left * sizeof(Py_ssize_t))
    while left and i < work.rows.data.count:
        if chosen[work.labels[i]] < 0 and weight_of(&work.rows, i) > 0:
            chosen[work.labels[i]], left = i, left - 1
        i += 1
    place_centres(work.job, &work.centres, &work.rows, chosen)


cdef void find_means(Work* work, double* weights) noexcept nogil:
    cdef void* mark = work.job.allocations
    cdef Py_ssize_t j
    cdef Tally tally
    open_sums(work.job, &work.sums, &work.rows, &work.centres, False)
    start_on_members(work)
    add_up(&work.sums, work.labels)
    if work.job.status == OK:
        move_to_means(&work.sums)
    for j in range(work.centres.count if work.job.status == OK else 0):
        tally = merged_tally(&work.sums, j)
        weights[j] = tally.weight.sum + tally.weight.error
        # The means of unit rows came out at unit length.
        if work.rows.data.cosine and tally.count:
            scale_centre(&work.centres, j, work.sums.masses[j] / weights[j])
    free_since(work.job, mark)


cdef void column_task(void* context, Py_ssize_t j, int thread) noexcept nogil:
    cdef Work* work = <Work*>context
    cdef const double* centre = centre_of(&work.centres, j)
    cdef double* out = work.column_squares + j * work.centres.columns
    cdef double* present = <double*>own(work.present, thread)
    cdef Py_ssize_t m, c, column, end = work.members.starts[j + 1], ahead = rows_ahead(&work.rows)
    cdef double weight, total = 0
    cdef Walk walk = walk_centre(&work.centres, j)
    cdef Row row
    for m in range(work.members.starts[j], end):
        if m % 1024 == 1023 and stopped(work.job, thread):
            return
        prefetch_row(&work.rows, work.members.rows[min(m + ahead, end - 1)])
        row, weight = read_row(&work.rows, work.members.rows[m], thread), weight_of(&work.rows, work.members.rows[m])
        total += weight
        if work.centres.sparse:
            for c in range(row.length):
                out[row.columns[c]] += weight * (row.values[c] - centre[row.columns[c]]) ** 2
                present[row.columns[c]] += weight
        else:
            for c in range(row.length):
                out[c] += weight * (row.values[c] - centre[c]) * (row.values[c] - centre[c])
    # The two weights were added in one order, so they cancel exactly in a column that every row stores.
    while work.centres.sparse and next_column(&walk, &column):
        out[column] += (total - present[column]) * centre[column] * centre[column]
    if work.centres.sparse:
        memset(present, 0, work.centres.columns * sizeof(double))


cdef Status take_moments(Job* job, const Matrix* data, const int32_t* labels, Py_ssize_t k, double* weights,
                         double* means, double* squares, double* column_squares) noexcept nogil:
    """`squares` gets each row's squared distance from its mean.

    `column_squares` is NULL, or zeros that get each cluster's weighted sum of squares in each column.
    """
    cdef void* mark = job.allocations
    cdef Py_ssize_t j
    cdef Work work
    work.job, work.labels, work.column_squares = job, labels, column_squares
    open_rows(job, &work.rows, data)
    limit_threads(job, 2 * pass_cycles(&work.rows))
    open_centres(job, &work.centres, k, data)
    find_means(&work, weights)
    for j in range(k if job.status == OK else 0):
        check_range(job, &work.centres, j)
    check_scale(job, &work.rows, &work.centres)
    measure(job, &work.rows, &work.centres, labels, squares)
    store_centres(job, &work.centres, means, False)
    if column_squares != NULL:
        work.members = list_members(job, &work.rows, labels, k)
        work.present = allocate_scratch(job, data.columns if data.sparse else 0, sizeof(double))
        run_tasks(job, column_task, &work, k, 2 * pass_cycles(&work.rows))
    free_since(job, mark)
    return job.status
