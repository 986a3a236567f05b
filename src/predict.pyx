"""Entry point: the nearest of given centres for each row."""
from libc.stdint cimport int32_t

from kmeans_c._core.centres cimport Centres, open_centres, place_centre, view_centres
from kmeans_c._core.job cimport OK, Job, Status, allocate, forgive_range, free_since
from kmeans_c._core.nearest cimport Search, label_and_measure, label_rows, nearest_of, open_search
from kmeans_c._core.reference cimport check_scale, measure
from kmeans_c._core.rows cimport Matrix, Row, Rows, open_rows, pass_cycles, read_row, stored_values
from kmeans_c._core.screen cimport Screen, open_passing_screen, screen_cycles
from kmeans_c._core.threads cimport limit_threads, run_tasks
from kmeans_c._core.tiles cimport FLOAT32


cdef struct Assignment:
    Job* job
    Rows rows
    Centres centres
    Screen screen
    Search search
    int32_t* labels


cdef void direct_task(void* context, Py_ssize_t i, int thread) noexcept nogil:
    cdef Assignment* work = <Assignment*>context
    cdef Row row = read_row(&work.rows, i, thread)
    work.labels[i] = nearest_of(work.job, &row, &work.centres, NULL, work.centres.count).label


cdef bint label_in_reverse(Assignment* work, const Matrix* given) noexcept nogil:
    """Measures the centres from each row, which reads them where they lie. The distance is the same both ways.

    Returns false at the edges of the range, where `measure` is stricter than a prediction need be.
    """
    cdef double* squares = <double*>allocate(work.job, given.count, sizeof(double))
    cdef Py_ssize_t i, j
    cdef Rows centres
    open_rows(work.job, &centres, given)
    open_centres(work.job, &work.centres, 1, given)
    for i in range(work.rows.data.count if work.job.status == OK else 0):
        place_centre(&work.centres, 0, read_row(&work.rows, i, 0))
        measure(work.job, &centres, &work.centres, NULL, squares)
        work.labels[i] = 0
        for j in range(given.count):
            work.labels[i] = <int32_t>j if squares[j] < squares[work.labels[i]] else work.labels[i]
    return not forgive_range(work.job)


cdef Status assign(Job* job, const Matrix* data, const Matrix* given, int32_t* labels, double* distances,
                   double* inertia) noexcept nogil:
    """Labels the rows. With `inertia` it measures them too, and `distances`, unless NULL, gets their squares."""
    cdef void* mark = job.allocations
    cdef Py_ssize_t k = given.count
    cdef double cycles = data.count * screen_cycles(data, k) + stored_values(data)
    cdef Assignment work
    work.job, work.labels = job, labels
    limit_threads(job, cycles + 0.5 * stored_values(given))
    open_rows(job, &work.rows, data)
    # For so few rows, packing the centres would cost more than the screen saves, and so may converting them.
    cdef bint few = pass_cycles(&work.rows) < 40 + data.columns * (0.5 if data.sparse else 2.0)
    if not (few and given.type == FLOAT32 and not data.sparse and inertia == NULL and label_in_reverse(&work, given)):
        view_centres(job, &work.centres, given, data)
        check_scale(job, &work.rows, &work.centres)
        if few:
            run_tasks(job, direct_task, &work, data.count, k * pass_cycles(&work.rows))
        else:
            open_passing_screen(job, &work.screen, &work.rows, k)
            open_search(&work.search, &work.screen, &work.centres)
            if inertia == NULL:
                label_rows(&work.search, labels)
            else:
                inertia[0] = label_and_measure(&work.search, labels, distances)
    if few and inertia != NULL:
        inertia[0] = measure(job, &work.rows, &work.centres, labels, distances)
    free_since(job, mark)
    return job.status
