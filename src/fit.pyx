"""Entry points: a whole fit with its restarts and refinement, and seeding alone. They trust their arguments."""
from libc.stdint cimport int32_t, uint8_t, uint64_t

from kmeans_c._core.job cimport OK, SEEDED, Job, Status, allocate, free_since, report
from kmeans_c._core.lloyd cimport Outcome, iterate
from kmeans_c._core.refine cimport refine
from kmeans_c._core.rows cimport Matrix, Rows, open_rows
from kmeans_c._core.runs cimport Fit, Model, Options, keep_run, make_room, open_fit, open_run, place_start
from kmeans_c._core.screen cimport Screen, open_screen, screen_cycles
from kmeans_c._core.seeding cimport default_trials, seed_greedily
from kmeans_c._core.threads cimport limit_busy_threads, limit_threads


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
    cdef Py_ssize_t run
    cdef Fit work
    cdef Outcome outcome
    cdef int threads = job.threads
    limit_busy_threads(job, data.count * screen_cycles(data, options.k))
    open_fit(job, &work, data, options, model)
    for run in range(options.runs):
        make_room(&work)
        place_start(&work, &work.screen, run)
        report(job, SEEDED, 0, 0, 0)
        open_run(&work, &work.screen)
        if job.status != OK:
            break
        outcome = iterate(&work.iteration, NULL, options.max_iter)
        if job.status == OK and (run == 0 or outcome.inertia < model.outcome.inertia):
            keep_run(&work, outcome)
    if job.status == OK:
        refine(&work)
    model.used = count_used(job, model.labels, data.count, options.k)
    free_since(job, mark)
    job.threads = threads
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
