"""Entry point: the mean distances behind the silhouette. It trusts its arguments, and the range of the values.

Each distance is worked out once, between a band and a row that is in it or after it, and serves both ends. The rows are
in order of cluster, so each needs only one running sum at a time. Every sum's order is fixed by the data's shape.
"""
from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from kmeans_c._core.band cimport Band, band_distances, load_band, open_band
from kmeans_c._core.job cimport OK, Job, Scratch, Status, allocate, allocate_scratch, free_since, own
from kmeans_c._core.rows cimport Matrix, Rows, open_rows, pick_rows, stored_values
from kmeans_c._core.threads cimport limit_threads, run_tasks, stopped
from kmeans_c._core.tiles cimport GROUP, padded, pieces, tiles


cdef enum:
    MOST_TASKS = 128
    FEWEST_ROWS = 128  # in a task, or gathering the shares would take too long


# What one task's rows add to the sums of the band's.
cdef struct Share:
    int32_t first_ended  # the first cluster that ends among them, or -1
    double* head  # the sums up to that end
    double* least  # the least mean over the clusters that lie whole after it
    double* tail  # the sums after the last end


cdef struct Work:
    Job* job
    Silhouette out
    Rows rows
    Band band
    double* sums  # each row's, over the cluster that it has reached
    Py_ssize_t* cuts  # where the band's clusters start, and its end
    Py_ssize_t segments, task_rows
    Share* shares
    Scratch distances


cdef inline bint ends_cluster(const Work* work, Py_ssize_t i) noexcept nogil:
    return i + 1 == work.rows.data.count or work.out.labels[i + 1] != work.out.labels[i]


cdef inline void close_sum(Work* work, Py_ssize_t i, int32_t cluster) noexcept nogil:
    if cluster == work.out.labels[i]:
        work.out.own[i] = work.sums[i]
    elif work.out.totals[cluster] > 0:
        work.out.other[i] = min(work.out.other[i], work.sums[i] / work.out.totals[cluster])
    work.sums[i] = 0


cdef void close_share(const Work* work, Share* share, int32_t cluster) noexcept nogil:
    cdef double total = work.out.totals[cluster]
    cdef Py_ssize_t j, count = work.band.count
    if share.first_ended < 0:
        share.first_ended = cluster
        memcpy(share.head, share.tail, count * sizeof(double))
        for j in range(count):
            share.least[j] = INFINITY
    elif total > 0:
        for j in range(count):
            share.least[j] = min(share.least[j], share.tail[j] / total)
    memset(share.tail, 0, count * sizeof(double))


cdef void add_row(Work* work, Share* share, Py_ssize_t i, const double* distances) noexcept nogil:
    cdef Py_ssize_t segment, start, end, first = work.band.first
    # Within the band, each row gets all its distances for itself.
    cdef bint after = i >= first + work.band.count
    for segment in range(work.segments):
        start, end = work.cuts[segment], work.cuts[segment + 1]
        work.sums[i] += tiles.add_both_ways(distances + start, end - start, work.out.weights + first + start,
                                            work.out.weights[i] if after else 0, share.tail + start)
        if ends_cluster(work, first + end - 1):
            close_sum(work, i, work.out.labels[first + start])
    if after and ends_cluster(work, i):
        close_share(work, share, work.out.labels[i])


cdef void rows_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef Work* work = <Work*>context
    cdef Share* share = &work.shares[task]
    cdef double* distances = <double*>own(work.distances, thread)
    cdef Py_ssize_t i, count, first = work.band.first + task * work.task_rows
    cdef Py_ssize_t end = min(first + work.task_rows, work.rows.data.count)
    share.first_ended = -1
    memset(share.tail, 0, work.band.count * sizeof(double))
    while first < end and not stopped(work.job, thread):
        count = min(GROUP, end - first)
        band_distances(&work.band, first, count, distances, thread)
        for i in range(count):
            add_row(work, share, first + i, distances + i * work.band.width)
        first += count


cdef void gather_share(Work* work, const Share* share) noexcept nogil:
    cdef Py_ssize_t j, first = work.band.first
    for j in range(work.band.count if share.first_ended >= 0 else 0):
        work.sums[first + j] += share.head[j]
        close_sum(work, first + j, share.first_ended)
        work.out.other[first + j] = min(work.out.other[first + j], share.least[j])
    for j in range(work.band.count):
        work.sums[first + j] += share.tail[j]


cdef void sweep_band(Work* work, Py_ssize_t first) noexcept nogil:
    cdef Py_ssize_t j, left = work.rows.data.count - first
    load_band(&work.band, first)
    work.segments = 0
    for j in range(work.band.count):
        if j + 1 == work.band.count or ends_cluster(work, first + j):
            work.segments += 1
            work.cuts[work.segments] = j + 1
    work.task_rows = padded(max(pieces(left, MOST_TASKS), FEWEST_ROWS), GROUP)
    cdef Py_ssize_t tasks = pieces(left, work.task_rows)
    run_tasks(work.job, rows_task, work, tasks, left * work.band.count * (2 + work.rows.mean_length / 8))
    for j in range(tasks if work.job.status == OK else 0):
        gather_share(work, &work.shares[j])


cdef Status sum_distances(Job* job, const Matrix* data, const Silhouette* silhouette) noexcept nogil:
    cdef void* mark = job.allocations
    cdef Matrix ordered = pick_rows(job, data, silhouette.picks, data.count, NULL)
    cdef Py_ssize_t i, tasks = min(MOST_TASKS, pieces(data.count, FEWEST_ROWS))
    cdef Work work
    work.job, work.out = job, silhouette[0]
    limit_threads(job, data.count * (data.count + stored_values(data) / 16))
    open_rows(job, &work.rows, &ordered)
    open_band(job, &work.band, &work.rows)
    cdef Py_ssize_t width = work.band.width
    work.sums = <double*>allocate(job, data.count, sizeof(double))
    work.cuts = <Py_ssize_t*>allocate(job, width + 1, sizeof(Py_ssize_t))
    work.shares = <Share*>allocate(job, tasks, sizeof(Share))
    work.distances = allocate_scratch(job, GROUP * width, sizeof(double))
    cdef double* room = <double*>allocate(job, 3 * tasks * width, sizeof(double))
    for i in range(tasks if job.status == OK else 0):
        work.shares[i] = Share(-1, room + 3 * i * width, room + (3 * i + 1) * width, room + (3 * i + 2) * width)
    for i in range(pieces(data.count, width)):
        if job.status == OK:
            sweep_band(&work, i * width)
    free_since(job, mark)
    return job.status
