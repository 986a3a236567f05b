"""Entry points: one split of a bisecting fit, and labels from its tree. They trust their arguments."""
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from kmeans_c._core.centres cimport Centres, view_centres
from kmeans_c._core.fit cimport fit
from kmeans_c._core.job cimport OK, OUT_OF_RANGE, Job, Status, allocate, fail, free_since
from kmeans_c._core.reference cimport LARGEST_SQUARE, check_scale, distance, measure
from kmeans_c._core.rows cimport Matrix, Row, Rows, block_size, counted_rows, open_rows, pass_cycles, pick_rows
from kmeans_c._core.rows cimport prefetch_row, read_row
from kmeans_c._core.runs cimport GIVEN, RANDOM, Model, Options
from kmeans_c._core.sampling cimport Urn, draw_rows, open_urn
from kmeans_c._core.threads cimport limit_threads, run_tasks, stopped


cdef enum:
    SAMPLE_ROWS = 512
    SAMPLE_RUNS = 2  # for each that was asked for


cdef void divide(Job* job, const Matrix* part, Py_ssize_t* picks, const Model* model, Half* halves) noexcept nogil:
    """Sums up the two halves, and puts the first half's picks first. Each keeps its order."""
    cdef Py_ssize_t* second = <Py_ssize_t*>allocate(job, part.count, sizeof(Py_ssize_t))
    cdef const double* squares = model.squares
    cdef Half first = Half(0, 0, 0), other = first
    cdef double weight, side
    cdef Py_ssize_t i
    if job.status != OK:
        return
    # The labels are as good as random, so a branch on them would be slow.
    for i in range(part.count):
        weight, side = 1.0 if part.weights == NULL else part.weights[i], model.labels[i]
        picks[first.count] = second[other.count] = picks[i]
        first.count += 1 - model.labels[i]
        other.count += model.labels[i]
        first.weight += (1 - side) * weight
        other.weight += side * weight
        first.inertia += (1 - side) * weight * squares[i]
        other.inertia += side * weight * squares[i]
    memcpy(picks + first.count, second, other.count * sizeof(Py_ssize_t))
    halves[0], halves[1] = first, other


cdef bint rehearse(Job* job, const Matrix* data, const Matrix* part, const Py_ssize_t* picks, Options options,
                   Model* model) noexcept nogil:
    """Finds a start for the last run, if there are several to try or the part is large enough to sample."""
    cdef Py_ssize_t i, count = max(SAMPLE_ROWS, part.columns)
    cdef Matrix sample = part[0]
    cdef Py_ssize_t* drawn
    cdef Urn urn
    if options.start == RANDOM and counted_rows(part) >= 4 * count:
        drawn = <Py_ssize_t*>allocate(job, count, sizeof(Py_ssize_t))
        open_urn(job, &urn, part, &options.seed)
        if job.status == OK:
            draw_rows(&urn, drawn, count)
            for i in range(count):
                drawn[i] = picks[drawn[i]]
            sample = pick_rows(job, data, drawn, count, NULL)
        options.runs, options.tol = SAMPLE_RUNS * options.runs, options.tol / 10
    return options.runs > 1 and job.status == OK and fit(job, &sample, &options, model) == OK


cdef Status bisect(Job* job, const Matrix* data, Py_ssize_t* picks, Py_ssize_t count, Options options,
                   Model* model, Half* halves) noexcept nogil:
    """Fits two centres to the rows picked, which must rise, and reorders the picks by half. It keeps no labels."""
    cdef void* mark = job.allocations
    cdef double* weights = NULL if data.weights == NULL else <double*>allocate(job, count, sizeof(double))
    cdef Py_ssize_t i
    for i in range(count if weights != NULL else 0):
        weights[i] = data.weights[picks[i]]
    cdef Matrix part = data[0] if count == data.count else pick_rows(job, data, picks, count, weights)
    model.labels, model.squares = <int32_t*>allocate(job, count, sizeof(int32_t)), NULL
    cdef void* rehearsal_mark = job.allocations
    if rehearse(job, data, &part, picks, options, model):
        options.start, options.given, options.runs = GIVEN, model.centres, 1
    free_since(job, rehearsal_mark)
    model.squares = <double*>allocate(job, count, sizeof(double))
    if job.status == OK and fit(job, &part, &options, model) == OK:
        divide(job, &part, picks, model, halves)
    free_since(job, mark)
    return job.status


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
