"""Entry points: a whole fit with its restarts and refinement, and seeding alone. They trust their arguments."""
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memcpy

from kmeans_c._core.job cimport INTERRUPTED, NO_MEMORY, OK, REFINED, SEEDED, Job, Status, allocate, fail
from kmeans_c._core.job cimport free_since, report
from kmeans_c._core.lloyd cimport Outcome, iterate
from kmeans_c._core.plan cimport TWIN_ROWS, has_twin
from kmeans_c._core.refine cimport refine
from kmeans_c._core.rows cimport Matrix, Rows, open_rows
from kmeans_c._core.runs cimport BRISK, Fit, Model, Options, is_better, keep_run, make_room, open_fit
from kmeans_c._core.runs cimport open_run, place_start
from kmeans_c._core.screen cimport SMALL_COPY, Screen, open_screen, screen_cycles
from kmeans_c._core.seeding cimport default_trials, seed_greedily
from kmeans_c._core.threads cimport limit_busy_threads, limit_threads, run_pair

cdef uint64_t TWIN_SEED = 0x5851f42d4c957f2d  # any bits will do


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


cdef bint fit_one(Job* job, const Matrix* data, const Options* options, Model* model, bint twin) noexcept nogil:
    """Returns whether the settings let the best run be refined."""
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
    cdef bint refined = job.status == OK and refine(&work, twin)
    free_since(job, mark)
    job.threads = threads
    return refined


# The caller's fit, and a second one from another seed.
cdef struct Twins:
    Job* job
    const Matrix* data
    const Options* options
    Model* model
    bint refined
    Job second_job
    Model second


cdef void twin_task(void* context, Py_ssize_t index, int thread) noexcept nogil:
    cdef Twins* twins = <Twins*>context
    cdef Options options = twins.options[0]
    if index == 0:
        twins.refined = fit_one(twins.job, twins.data, &options, twins.model, True)
        if not twins.refined:
            fail(&twins.second_job, INTERRUPTED)
    else:
        options.runs, options.refinement, options.seed = 1, BRISK, options.seed ^ TWIN_SEED
        options.copy_bytes = min(options.copy_bytes, <double>SMALL_COPY)
        fit_one(&twins.second_job, twins.data, &options, &twins.second, True)


cdef void fit_twins(Job* job, const Matrix* data, const Options* options, Model* model) noexcept nogil:
    cdef Py_ssize_t centre_bytes = options.k * data.columns * (4 if options.single else 8)
    cdef Twins twins
    twins.job, twins.data, twins.options, twins.model = job, data, options, model
    twins.second.centres = allocate(job, centre_bytes, 1)
    twins.second.labels = <int32_t*>allocate(job, data.count, sizeof(int32_t))
    if job.status != OK:
        return
    # A table may be large by its rows of no weight. Two fits at once would then take too much memory.
    run_pair(job, &twins.second_job, twin_task, &twins,
             100 * data.count * screen_cycles(data, options.k) if data.count <= TWIN_ROWS else 0)
    if job.status != OK or not twins.refined:
        return
    if twins.second_job.status == NO_MEMORY:
        fail(job, NO_MEMORY)
    if twins.second_job.status == OK and is_better(twins.second.outcome.inertia, model.outcome.inertia):
        twins.second.outcome.steps = model.outcome.steps
        model.outcome = twins.second.outcome
        memcpy(model.centres, twins.second.centres, centre_bytes)
        memcpy(model.labels, twins.second.labels, data.count * sizeof(int32_t))
        report(job, REFINED, 0, model.outcome.inertia, 0)


cdef Status fit(Job* job, const Matrix* data, const Options* options, Model* model) noexcept nogil:
    cdef void* mark = job.allocations
    if has_twin(job, data, options):
        fit_twins(job, data, options, model)
    else:
        fit_one(job, data, options, model, False)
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
    seed_greedily(&screen, options.k, trials, options.table_bytes, &state, chosen)
    free_since(job, mark)
    return job.status
