"""Entry points: a whole fit with its restarts, and seeding alone. They trust their arguments."""
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memcpy

from kmeans_c._core.centres cimport Centres, load_centres, open_centres, place_centre, store_centres
from kmeans_c._core.elkan cimport choose_group_size
from kmeans_c._core.job cimport OK, SEEDED, Job, Status, allocate, free_since, report
from kmeans_c._core.lloyd cimport Iteration, Outcome, iterate, open_iteration
from kmeans_c._core.rows cimport Matrix, Rows, dense_matrix, open_rows, read_row
from kmeans_c._core.screen cimport Screen, open_screen, screen_cycles
from kmeans_c._core.seeding cimport default_trials, seed_greedily, seed_randomly
from kmeans_c._core.threads cimport limit_threads
from kmeans_c._core.tiles cimport FLOAT32, FLOAT64


cdef void place_start(const Screen* screen, Centres* centres, const Options* options, Py_ssize_t run,
                      uint64_t* state) noexcept nogil:
    cdef Job* job = screen.job
    cdef Py_ssize_t j, k = options.k
    cdef Matrix given
    if options.start == GIVEN:
        given = dense_matrix(<const char*>options.given + run * k * centres.columns * (4 if options.single else 8),
                             FLOAT32 if options.single else FLOAT64, k, centres.columns)
        load_centres(job, centres, &given)
        return
    cdef void* mark = job.allocations
    cdef Py_ssize_t* chosen = <Py_ssize_t*>allocate(job, k, sizeof(Py_ssize_t))
    if options.start == GREEDY:
        seed_greedily(screen, k, default_trials(k), state, chosen)
    else:
        seed_randomly(screen, k, state, chosen)
    for j in range(k if job.status == OK else 0):
        place_centre(centres, j, read_row(screen.rows, chosen[j], 0))
    free_since(job, mark)


cdef Py_ssize_t count_used(Job* job, const int32_t* labels, Py_ssize_t count, Py_ssize_t k) noexcept nogil:
    cdef uint8_t* seen = <uint8_t*>allocate(job, k, 1)
    cdef Py_ssize_t i, used = 0
    for i in range(count if seen != NULL else 0):
        if not seen[labels[i]]:
            seen[labels[i]] = True
            used += 1
            if used == k:
                break
    return used


cdef Status fit(Job* job, const Matrix* data, const Options* options, Model* model) noexcept nogil:
    cdef void* mark = job.allocations
    cdef uint64_t state = options.seed
    cdef Py_ssize_t run
    cdef Rows rows
    cdef Screen screen
    cdef Centres centres
    cdef Iteration iteration
    cdef Outcome outcome
    limit_threads(job, data.count * screen_cycles(data, options.k))
    open_rows(job, &rows, data)
    open_screen(job, &screen, &rows, options.copy_bytes)
    open_centres(job, &centres, options.k, data)
    cdef int group_size = choose_group_size(&rows, options.k, options.algorithm, options.table_bytes)
    cdef void* run_mark = job.allocations
    for run in range(options.runs):
        # Seeding and iterating take turns with the memory.
        free_since(job, run_mark)
        place_start(&screen, &centres, options, run, &state)
        report(job, SEEDED, 0, 0, 0)
        open_iteration(&iteration, &screen, &centres, options.single, group_size, options.tol)
        if job.status != OK:
            break
        outcome = iterate(&iteration, options.max_iter)
        if job.status == OK and (run == 0 or outcome.inertia < model.outcome.inertia):
            model.outcome = outcome
            store_centres(job, &centres, model.centres, options.single)
            memcpy(model.labels, iteration.labels, data.count * sizeof(int32_t))
    model.used = count_used(job, model.labels, data.count, options.k)
    free_since(job, mark)
    return job.status


cdef Status seed(Job* job, const Matrix* data, const Options* options, int trials, Py_ssize_t* chosen) noexcept nogil:
    """Greedy k-means++ alone, with the default number of trials if `trials` is 0."""
    cdef void* mark = job.allocations
    cdef uint64_t state = options.seed
    cdef Rows rows
    cdef Screen screen
    trials = trials or default_trials(options.k)
    limit_threads(job, data.count * screen_cycles(data, trials))
    open_rows(job, &rows, data)
    open_screen(job, &screen, &rows, options.copy_bytes if options.k > 2 else 0)
    seed_greedily(&screen, options.k, trials, &state, chosen)
    free_since(job, mark)
    return job.status
