"""Entry points: a whole mini-batch fit, and one step on a given chunk. They trust their arguments."""
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t

from kmeans_c._core.centres cimport Centres, norm_of, open_centres, store_centres, view_centres
from kmeans_c._core.fit cimport fit as fit_whole
from kmeans_c._core.job cimport BATCHED, OK, SEEDED, STALLED, WITHIN_TOLERANCE, Job, Status, allocate, free_since
from kmeans_c._core.job cimport report
from kmeans_c._core.lloyd cimport Outcome
from kmeans_c._core.nearest cimport Search, label_and_measure, open_search
from kmeans_c._core.pool cimport Pool, next_batch, open_pool
from kmeans_c._core.reference cimport measure
from kmeans_c._core.rows cimport Matrix, Rows, counted_rows, open_rows, pick_rows, stored_values
from kmeans_c._core.running cimport Running, absorb, reassign
from kmeans_c._core.runs cimport GIVEN, PEEK, PLAIN, Fit, Model, Options, is_better, load_start, open_fit
from kmeans_c._core.runs cimport place_start
from kmeans_c._core.sampling cimport Urn, draw_rows, open_urn, uniform
from kmeans_c._core.screen cimport Screen, open_passing_screen, open_screen, point_screen, screen_cycles
from kmeans_c._core.threads cimport limit_busy_threads, limit_threads, step_is_due


cdef enum:
    SETTLING_STEPS = 8
    MOST_SWAPPED_COLUMNS = 256  # with more, swaps on the sample would cost as much as all the batches


cdef struct Work:
    Fit fit
    const Batching* batching
    Urn urn
    uint64_t urn_state  # apart from the fit's, so that drawing ahead changes nothing
    Pool pool
    Py_ssize_t counted  # rows of positive weight
    bint settled  # whether the start is fitted to its sample
    Running running


# Rows, and what is known of them.
cdef struct Batch:
    Rows rows
    Screen screen
    Search search
    int32_t* labels
    double* squares


cdef void open_sample(Work* work, Rows* rows, Py_ssize_t count, bint whole) noexcept nogil:
    """Rows drawn by weight, with replacement, which then count alike; or with `whole`, the data."""
    cdef Job* job = work.fit.job
    cdef Matrix sample = work.fit.rows.data
    cdef Py_ssize_t* picks = NULL if whole else <Py_ssize_t*>allocate(job, count, sizeof(Py_ssize_t))
    if picks != NULL:
        draw_rows(&work.urn, picks, count)
        sample = pick_rows(job, &sample, picks, count, NULL)
    open_rows(job, rows, &sample)


cdef void open_start_sample(Work* work, Rows* rows) noexcept nogil:
    open_sample(work, rows, work.batching.init_size, work.batching.init_size == work.counted)


cdef void open_batch_rows(Work* work, Rows* rows) noexcept nogil:
    cdef Matrix pooled
    if work.pool.batches:
        pooled = next_batch(&work.pool)
        open_rows(work.fit.job, rows, &pooled)
    else:
        open_sample(work, rows, work.batching.batch_size, False)


cdef void open_batch(Job* job, Batch* batch, Centres* centres) noexcept nogil:
    """Its rows must be open."""
    open_passing_screen(job, &batch.screen, &batch.rows, centres.count)
    open_search(&batch.search, &batch.screen, centres)
    batch.labels = <int32_t*>allocate(job, batch.rows.data.count, sizeof(int32_t))
    batch.squares = <double*>allocate(job, batch.rows.data.count, sizeof(double))


cdef double measure_batch(Batch* batch) noexcept nogil:
    return label_and_measure(&batch.search, batch.labels, batch.squares)


cdef Py_ssize_t settling_rows(const Matrix* data) noexcept nogil:
    """For each cluster. A smaller sample would be learnt by heart, and on text leave most rows to a few centres."""
    return max(16, min(data.columns // 64, 256))


cdef void settle(Fit* fit, const Matrix* sample) noexcept nogil:
    """Running means never forget their first rows, so those should meet centres that are about right."""
    cdef Job* job = fit.job
    cdef bint verbose = job.verbose
    cdef Options options = fit.options[0]
    cdef Model model
    options.runs, options.max_iter, options.tol = 1, SETTLING_STEPS, 0
    options.seed = <uint64_t>(uniform(&fit.state) * 2.0 ** 53)
    options.refinement = PEEK if sample.columns <= MOST_SWAPPED_COLUMNS else PLAIN
    model.centres = allocate(job, options.k, sample.columns * sizeof(double))
    model.labels = <int32_t*>allocate(job, sample.count, sizeof(int32_t))
    job.verbose = False
    if job.status == OK:
        fit_whole(job, sample, &options, &model)
    job.verbose = verbose
    load_start(fit, model.centres, 0)


cdef void draw_start(Work* work, Py_ssize_t run) noexcept nogil:
    cdef Fit* fit = &work.fit
    cdef void* mark = fit.job.allocations
    cdef Rows rows
    cdef Screen screen
    if fit.options.start == GIVEN:
        load_start(fit, fit.options.given, run)
        return
    open_start_sample(work, &rows)
    if work.settled:
        settle(fit, &rows.data)
    else:
        open_screen(fit.job, &screen, &rows, fit.options.copy_bytes)
        place_start(fit, &screen, run)
    free_since(fit.job, mark)


cdef void choose_start(Work* work) noexcept nogil:
    """Draws each start from a sample of its own, and judges them all on one more."""
    cdef Fit* fit = &work.fit
    cdef void* mark = fit.job.allocations
    cdef double inertia, least = INFINITY
    cdef Py_ssize_t run
    cdef Batch judge
    if fit.options.runs == 1:
        draw_start(work, 0)
        return
    open_start_sample(work, &judge.rows)
    open_batch(fit.job, &judge, &fit.centres)
    for run in range(fit.options.runs):
        draw_start(work, run)
        inertia = measure_batch(&judge)
        if fit.job.status != OK:
            break
        if is_better(inertia, least):
            least = inertia
            store_centres(fit.job, &fit.centres, fit.model.centres, fit.options.single)
    free_since(fit.job, mark)
    load_start(fit, fit.model.centres, 0)


cdef double sample_variance(Work* work) noexcept nogil:
    """Averaged over the columns."""
    cdef Job* job = work.fit.job
    cdef void* mark = job.allocations
    cdef double variance, mass = 0
    cdef Centres mean
    cdef Running running = Running(job, &mean, &mass)
    cdef Rows rows
    open_start_sample(work, &rows)
    open_centres(job, &mean, 1, &rows.data)
    absorb(&running, &rows, <int32_t*>allocate(job, rows.data.count, sizeof(int32_t)), False)
    variance = measure(job, &rows, &mean, NULL, NULL) / rows.data.columns
    free_since(job, mark)
    return variance / (work.urn.total if rows.data.picks == NULL else rows.data.count)


cdef bint any_empty(const Running* running) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(running.centres.count):
        if running.masses[j] == 0:
            return True
    return False


cdef bint sits_on_centres(const Batch* batch) noexcept nogil:
    """Whether each row equals its centre, up to the rounding of a running mean."""
    cdef Py_ssize_t i
    for i in range(batch.rows.data.count):
        if batch.squares[i] > 1e-26 * norm_of(batch.search.packed.centres, batch.labels[i]):
            return False
    return True


cdef Outcome run_batches(Work* work, double tolerance) noexcept nogil:
    """The outcome's inertia is the running mean of a row's error."""
    cdef Job* job = work.fit.job
    cdef const Batching* batching = work.batching
    cdef double error, shift, smooth = 0, lowest = INFINITY
    cdef double rate = min(2.0 * batching.batch_size / (work.counted + 1), 1.0)
    cdef Py_ssize_t step, stalled = 0, unchecked = 0, k = work.fit.centres.count
    # A settled centre may have missed the first batches by chance alone.
    cdef Py_ssize_t grace = 100 * k // batching.batch_size if work.settled else 0
    cdef Batch batch
    open_pool(job, &work.pool, &work.fit.rows, &work.urn, batching.batch_size, batching.most_steps + 1,
              batching.pool_bytes)
    open_batch_rows(work, &batch.rows)
    open_batch(job, &batch, &work.fit.centres)
    cdef void* mark = job.allocations
    for step in range(1, batching.most_steps + 1):
        error = measure_batch(&batch) / batching.batch_size
        if job.status == OK and sits_on_centres(&batch):
            error = 0
        shift = absorb(&work.running, &batch.rows, batch.labels, tolerance > 0)
        if job.status != OK:
            break
        # The first batch only measures the start.
        smooth = error if step <= 2 else smooth + rate * (error - smooth)
        if step_is_due(job):
            report(job, BATCHED, step, error, smooth)
        if step > 1:
            stalled = 0 if smooth < lowest else stalled + 1
            lowest = min(lowest, smooth)
            if 0 < tolerance >= shift:
                report(job, WITHIN_TOLERANCE, step, shift, tolerance)
                return Outcome(smooth, step, True)
            if 0 <= batching.patience <= stalled or 0 <= batching.patience and smooth == 0 and stalled > 5:
                report(job, STALLED, step, 0, 0)
                return Outcome(smooth, step, True)
        unchecked += batching.batch_size
        if grace <= step < batching.most_steps and (unchecked >= 10 * k or any_empty(&work.running)):
            reassign(&work.running, &batch.rows, batch.squares, batching.reassignment_ratio, &work.fit.state)
            unchecked = 0
        free_since(job, mark)
        open_batch_rows(work, &batch.rows)
        point_screen(&batch.screen, &batch.rows, 0)
    return Outcome(smooth, batching.most_steps, False)


cdef Status fit_batches(Job* job, const Matrix* data, const Options* options, const Batching* batching, Model* model,
                        double* masses) noexcept nogil:
    """Fills the model, but for its labels. `masses` must start at zero, and count each row drawn as 1."""
    cdef void* mark = job.allocations
    cdef Work work
    limit_busy_threads(job, max(batching.batch_size, batching.init_size) * (screen_cycles(data, options.k) + 20))
    open_fit(job, &work.fit, data, options, model)
    work.urn_state = <uint64_t>(uniform(&work.fit.state) * 2.0 ** 53)
    open_urn(job, &work.urn, data, &work.urn_state)
    work.batching, work.counted, work.running = batching, counted_rows(data), Running(job, &work.fit.centres, masses)
    work.settled = options.start != GIVEN and batching.init_size >= settling_rows(data) * options.k
    choose_start(&work)
    report(job, SEEDED, 0, 0, 0)
    model.outcome = Outcome(0, 0, False)
    if batching.most_steps:
        model.outcome = run_batches(&work, options.tol * sample_variance(&work) if options.tol > 0 else 0)
    store_centres(job, &work.fit.centres, model.centres, options.single)
    free_since(job, mark)
    return job.status


cdef Status learn_chunk(Job* job, const Matrix* data, Matrix* centres, double* masses, int32_t* labels,
                        double* squares, double reassignment_ratio, uint64_t seed) noexcept nogil:
    """Moves the float64 centres in place. The labels and squares are those from before the move."""
    cdef void* mark = job.allocations
    cdef Centres moved
    cdef Running running = Running(job, &moved, masses)
    cdef Batch batch
    limit_threads(job, data.count * (screen_cycles(data, centres.count) + 20) + 0.5 * stored_values(centres))
    open_rows(job, &batch.rows, data)
    view_centres(job, &moved, centres, data)
    open_batch(job, &batch, &moved)
    batch.labels, batch.squares = labels, squares
    measure_batch(&batch)
    absorb(&running, &batch.rows, labels, False)
    if job.status == OK:
        reassign(&running, &batch.rows, squares, reassignment_ratio, &seed)
    free_since(job, mark)
    return job.status
