"""Entry point: the splits of a bisecting fit. It trusts its arguments."""
from libc.float cimport DBL_MAX
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from kmeans_c._core.centres cimport Centres, Walk, add_exactly, centre_of, next_column, store_centres
from kmeans_c._core.centres cimport walk_centre
from kmeans_c._core.compact cimport Compact, compact_columns
from kmeans_c._core.fit cimport fit as fit_whole
from kmeans_c._core.grouping cimport Keyed, sort_by_key
from kmeans_c._core.job cimport OK, SEEDED, Job, Status, allocate, fail, free_since, report
from kmeans_c._core.lloyd cimport converge
from kmeans_c._core.means cimport error_less_norms
from kmeans_c._core.reference cimport measure
from kmeans_c._core.rows cimport Matrix, counted_rows, length_of, pick_rows, stored_values
from kmeans_c._core.runs cimport GIVEN, RANDOM, Fit, Model, Options, make_room, open_fit, open_run, place_start
from kmeans_c._core.sampling cimport Urn, draw_rows, open_urn
from kmeans_c._core.screen cimport screen_cycles
from kmeans_c._core.sums cimport apply_moves
from kmeans_c._core.threads cimport Parent, child_job, limit_busy_threads, run_tasks, stopped, take_turn
from kmeans_c._core.tiles cimport Compensated, pieces


cdef enum:
    SAMPLE_ROWS = 512
    SAMPLE_RUNS = 2  # for each that was asked for
    MOST_SHARING = 4  # threads, for a split that began on one
    SUMMED_ROWS = 256  # between compensated additions
    COMPACT_VALUES = 5  # for each column: so many take less room than the tables that their copy saves

# The calling thread hears no interrupt while it waits for another's split.
cdef double LONGEST_CYCLES = 1e9


cdef struct Work:
    Job* job
    const Matrix* data
    const double* norms  # the rows' squared lengths, or NULL
    const Options* options
    Split* splits
    Keyed* queue  # the splits, costliest first
    Py_ssize_t count, next, idle


cdef void sum_halves(const Matrix* part, const int32_t* labels, const double* squares, const Py_ssize_t* picks,
                     Half* halves) noexcept nogil:
    """Each half's weight, and as its inertia the weighted sum of `squares`, which any `picks` index."""
    cdef Compensated totals[2]
    cdef double weight, term, side, first, other
    cdef Py_ssize_t piece, i
    halves[0] = halves[1] = Half(0, 0, 0, 0)
    totals[0] = totals[1] = Compensated(0, 0)
    cdef Half low = halves[0], high = halves[1]
    for piece in range(pieces(part.count, SUMMED_ROWS)):
        first = other = 0
        # The labels are as good as random, so a branch on them would be slow.
        for i in range(piece * SUMMED_ROWS, min((piece + 1) * SUMMED_ROWS, part.count)):
            weight, side = 1.0 if part.weights == NULL else part.weights[i], labels[i]
            term = weight * squares[i if picks == NULL else picks[i]]
            low.weight += (1 - side) * weight
            high.weight += side * weight
            first += (1 - side) * term
            other += side * term
        add_exactly(&totals[0].sum, &totals[0].error, first)
        add_exactly(&totals[1].sum, &totals[1].error, other)
    low.inertia, high.inertia = totals[0].sum + totals[0].error, totals[1].sum + totals[1].error
    halves[0], halves[1] = low, high


cdef bint deduce_halves(Fit* fit, const double* norms, Split* split) noexcept nogil:
    """Gets the inertias without reading the rows again, unless that would cancel too many digits."""
    cdef Py_ssize_t j
    cdef double squares
    sum_halves(&fit.rows.data, fit.iteration.labels, norms, split.picks, split.halves)
    apply_moves(&fit.iteration.sums)
    for j in range(2):
        squares = split.halves[j].inertia
        split.halves[j].inertia += error_less_norms(&fit.iteration.sums, j)
        if not (1e-100 < squares < 1e100 and 0.01 * squares < split.halves[j].inertia <= DBL_MAX):
            return False
    return True


cdef void measure_halves(Fit* fit, Split* split) noexcept nogil:
    cdef void* mark = fit.job.allocations
    cdef double* squares = <double*>allocate(fit.job, split.count, sizeof(double))
    measure(fit.job, &fit.rows, &fit.centres, fit.iteration.labels, squares)
    if fit.job.status == OK:
        sum_halves(&fit.rows.data, fit.iteration.labels, squares, NULL, split.halves)
    free_since(fit.job, mark)


cdef void order_picks(Job* job, const int32_t* labels, Split* split) noexcept nogil:
    """Puts the first half's picks first. Each half keeps its order."""
    cdef Py_ssize_t* second = <Py_ssize_t*>allocate(job, split.count, sizeof(Py_ssize_t))
    cdef Py_ssize_t* picks = split.picks
    cdef Py_ssize_t i, low = 0, high = 0
    if job.status != OK:
        return
    for i in range(split.count):
        picks[low] = second[high] = picks[i]
        low += 1 - labels[i]
        high += labels[i]
    memcpy(picks + low, second, high * sizeof(Py_ssize_t))
    split.halves[0].count, split.halves[1].count = low, high


cdef bint rehearse(Job* job, const Matrix* data, const Matrix* part, Options options, void* centres) noexcept nogil:
    """Finds a start for the last run, if there are several to try or the part is large enough to sample."""
    cdef void* mark = job.allocations
    cdef Py_ssize_t i, count = max(SAMPLE_ROWS, data.columns)
    cdef Matrix sample = part[0]
    cdef Py_ssize_t* drawn
    cdef Urn urn
    cdef Model model
    if options.start == RANDOM and counted_rows(part) >= 4 * count:
        drawn = <Py_ssize_t*>allocate(job, count, sizeof(Py_ssize_t))
        open_urn(job, &urn, part, &options.seed)
        if job.status == OK:
            draw_rows(&urn, drawn, count)
            if part.picks != NULL:
                for i in range(count):
                    drawn[i] = part.picks[drawn[i]]
                sample = data[0]
            sample = pick_rows(job, &sample, drawn, count, NULL)
        options.runs, options.tol = SAMPLE_RUNS * options.runs, options.tol / 10
    if options.runs > 1:
        model.centres, model.labels = centres, <int32_t*>allocate(job, sample.count, sizeof(int32_t))
        if job.status == OK:
            fit_whole(job, &sample, &options, &model)
    free_since(job, mark)
    return options.runs > 1


cdef void store_nonzeros(const Work* work, const Centres* centres, const int32_t* originals,
                         Split* split) noexcept nogil:
    cdef Py_ssize_t j, column, at
    cdef Walk walk
    for j in range(2):
        walk, at = walk_centre(centres, j), j * work.data.columns
        while next_column(&walk, &column):
            split.columns[at] = <int32_t>column if originals == NULL else originals[column]
            if work.options.single:
                (<float*>split.centres)[at] = <float>centre_of(centres, j)[column]
            else:
                (<double*>split.centres)[at] = centre_of(centres, j)[column]
            at += centre_of(centres, j)[column] != 0
        split.halves[j].nonzeros = at - j * work.data.columns


cdef void split_part(Job* job, const Work* work, const Matrix* part, const int32_t* originals,
                     Split* split) noexcept nogil:
    """`originals` are the data's columns that the part has kept, or NULL for all."""
    cdef Options options = work.options[0]
    cdef Fit fit
    options.variance, options.seed = split.variance, split.seed
    if rehearse(job, work.data, part, options, split.centres):
        options.start, options.given = GIVEN, split.centres
    limit_busy_threads(job, part.count * screen_cycles(part, 2))
    open_fit(job, &fit, part, &options, NULL)
    make_room(&fit)
    place_start(&fit, &fit.screen, 0)
    report(job, SEEDED, 0, 0, 0)
    open_run(&fit, &fit.screen)
    fit.iteration.by_weight = True
    if job.status == OK:
        split.steps = converge(&fit.iteration, NULL, options.max_iter).steps
    if job.status == OK and (work.norms == NULL or not deduce_halves(&fit, work.norms, split)):
        measure_halves(&fit, split)
    if not part.sparse:
        store_centres(job, &fit.centres, split.centres, options.single)
    elif job.status == OK:
        store_nonzeros(work, &fit.centres, originals, split)
    order_picks(job, fit.iteration.labels, split)


cdef void run_split(Job* job, const Work* work, Split* split) noexcept nogil:
    cdef const Matrix* data = work.data
    cdef void* mark = job.allocations
    cdef int threads = job.threads
    cdef Matrix part = data[0]
    cdef double* weights = NULL if data.weights == NULL else <double*>allocate(job, split.count, sizeof(double))
    cdef Compact compact
    cdef Py_ssize_t i
    for i in range(split.count if weights != NULL else 0):
        weights[i] = data.weights[split.picks[i]]
    if split.count < data.count:
        part = pick_rows(job, data, split.picks, split.count, weights)
    if (data.sparse and part.picks != NULL and work.options.start != GIVEN
            and stored_values(&part) < min(<double>COMPACT_VALUES * data.columns, 2.0 ** 30)):
        compact_columns(job, &compact, &part)
        if job.status == OK:
            split_part(job, work, &compact.rows, compact.columns, split)
    elif job.status == OK:
        split_part(job, work, &part, NULL, split)
    free_since(job, mark)
    job.threads = threads


cdef void splits_task(void* context, Py_ssize_t index, int thread) noexcept nogil:
    """Takes splits until none is left, and is then free to help with those of other threads."""
    cdef Work* work = <Work*>context
    cdef Parent parent = Parent(work.job, thread)
    cdef Job job = child_job(&parent, min(work.job.threads, MOST_SHARING), &work.idle)
    cdef Py_ssize_t turn = take_turn(&work.next)
    while turn < work.count and not stopped(work.job, thread):
        run_split(&job, work, &work.splits[work.queue[turn].index])
        if job.status != OK:
            fail(work.job, job.status)
        turn = take_turn(&work.next)
    take_turn(&work.idle)


cdef double step_cycles(const Matrix* data, const Split* split) noexcept nogil:
    cdef double rows = 0 if data.sparse else split.count, per_value = data.count / (stored_values(data) + data.count)
    cdef Py_ssize_t i
    # Clusters of sparse rows differ in their rows' lengths too.
    for i in range(split.count if data.sparse else 0):
        rows += (length_of(data, split.picks[i]) + 1) * per_value
    return rows * screen_cycles(data, 2)


cdef Status bisect(Job* job, const Matrix* data, const double* norms, const Options* options, Split* splits,
                   Py_ssize_t count) noexcept nogil:
    """Fits two centres to each of some clusters. Those that can share the threads evenly get one thread each."""
    cdef void* mark = job.allocations
    cdef Keyed* queue = <Keyed*>allocate(job, count, sizeof(Keyed))
    cdef Work work = Work(job, data, norms, options, splits, queue, count, 0, 0)
    cdef double cycles, waiting = 0
    cdef Py_ssize_t i
    if queue == NULL:
        return job.status
    for i in range(count):
        queue[i] = Keyed(-step_cycles(data, &splits[i]), <int32_t>i)
        waiting -= queue[i].key
    sort_by_key(queue, count)
    for i in range(count):
        cycles = -queue[i].key
        if (i + 1 < count and (cycles * job.threads <= 2 * waiting or cycles < 1e5)
                and cycles * options.max_iter * options.runs < LONGEST_CYCLES):
            break
        run_split(job, &work, &splits[queue[i].index])
        work.next, waiting = i + 1, waiting - cycles
    run_tasks(job, splits_task, &work, job.threads if work.next < count else 0, 5 * waiting)
    free_since(job, mark)
    return job.status
