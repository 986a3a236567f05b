"""Entry point: labels from the tree of a bisecting fit. It trusts its arguments."""
from libc.stdint cimport int32_t

from kmeans_c._core.centres cimport Centres, view_centres
from kmeans_c._core.job cimport OUT_OF_RANGE, Job, Status, fail, free_since
from kmeans_c._core.reference cimport LARGEST_SQUARE, check_scale, distance, measure
from kmeans_c._core.rows cimport Matrix, Row, Rows, block_size, open_rows, pass_cycles, prefetch_row, read_row
from kmeans_c._core.threads cimport limit_threads, run_tasks, stopped


cdef struct Climb:
    Job* job
    Rows rows
    Centres pairs
    const int32_t* children
    int32_t* labels


cdef void climb_task(void* context, Py_ssize_t block, int thread) noexcept nogil:
    cdef Climb* climb = <Climb*>context
    cdef Py_ssize_t i, first = block * climb.rows.block_rows
    cdef Py_ssize_t node
    cdef double left
    cdef Row row
    for i in range(first, first + block_size(&climb.rows, block)):
        if i % 64 == 63 and climb.pairs.count > 4096 and stopped(climb.job, thread):
            return
        prefetch_row(&climb.rows, min(i + 1, climb.rows.data.count - 1))
        row, node = read_row(&climb.rows, i, thread), 0
        while node >= 0:
            left = distance(&row, &climb.pairs, 2 * node)
            node = climb.children[2 * node + (distance(&row, &climb.pairs, 2 * node + 1) < left)]
        climb.labels[i] = <int32_t>~node
        if not left <= LARGEST_SQUARE:
            fail(climb.job, OUT_OF_RANGE)


cdef Status assign_by_tree(Job* job, const Matrix* data, const Tree* tree, const Matrix* leaves, int32_t* labels,
                           double* distances, double* inertia) noexcept nogil:
    """As `assign`, but a row takes the nearer child at each fork, the first of equals. There must be a fork."""
    cdef void* mark = job.allocations
    cdef Centres centres
    cdef Climb climb
    climb.job, climb.children, climb.labels = job, tree.children, labels
    open_rows(job, &climb.rows, data)
    limit_threads(job, 10 * pass_cycles(&climb.rows) + leaves.count * data.columns)
    view_centres(job, &climb.pairs, tree.pairs, data)
    check_scale(job, &climb.rows, &climb.pairs)
    run_tasks(job, climb_task, &climb, climb.rows.blocks, 10 * pass_cycles(&climb.rows))
    if inertia != NULL:
        view_centres(job, &centres, leaves, data)
        inertia[0] = measure(job, &climb.rows, &centres, labels, distances)
    free_since(job, mark)
    return job.status
