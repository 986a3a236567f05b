"""Starting centres: greedy k-means++, or random rows.

Each round of k-means++ screens all its candidates in one pass, which gives the most that each could gain.
Only a candidate that could still be the best is then measured, and only on the rows that it might win. So
the choice is that of the reference distance, whatever the screen's rounding.
"""
from libc.math cimport log
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memset

from kmeans_c._core.centres cimport Centres, open_centres, place_centre
from kmeans_c._core.job cimport OK, Job, Scratch, allocate, allocate_scratch, free_since, own
from kmeans_c._core.packing cimport Packed, open_packed, pack, screen_panel
from kmeans_c._core.reference cimport distance, measure
from kmeans_c._core.rows cimport Row, Rows, block_size, pass_cycles, prefetch_row, read_row, rows_ahead, weight_of
from kmeans_c._core.sampling cimport Sampler, draw_distinct, draw_row, level_odds, open_sampler, sum_block, sum_panel
from kmeans_c._core.sampling cimport sum_whole_block, total_odds
from kmeans_c._core.screen cimport Block, Screen, narrow_rows, open_block, scaled_high, screen_cycles
from kmeans_c._core.threads cimport run_tasks
from kmeans_c._core.tiles cimport PANEL, ROUND_UP, lowest_bit, pieces, tiles


cdef struct Seeding:
    const Screen* screen
    const Rows* rows
    Sampler sampler  # its odds are the squared distances to the nearest centre so far
    float* limits  # those distances in the screen's units, rounded up
    float* weights  # over `weight_unit`, rounded up; NULL for all ones
    double weight_unit
    int trials
    Py_ssize_t* candidate_rows
    Centres candidates
    Packed packed
    uint32_t* closer  # for each panel and candidate: the rows that it might win
    Scratch lane_gains, listed
    double* block_gains  # for each block and candidate
    double* hopes  # for each candidate: the most that it could gain
    int trying  # the candidate whose distances are applied
    double* replaced  # for each block: the odds that it replaced, in order, so that they can be put back
    bint undo


cdef int default_trials(Py_ssize_t k) noexcept nogil:
    return 2 + <int>log(<double>k)


cdef void open_seeding(Seeding* seeding, const Screen* screen, int trials, uint64_t* state) noexcept nogil:
    cdef Job* job = screen.job
    cdef const Rows* rows = screen.rows
    cdef Py_ssize_t i, slots = rows.blocks * rows.block_rows
    seeding.screen, seeding.rows, seeding.trials = screen, rows, trials
    open_sampler(job, &seeding.sampler, rows, state)
    open_centres(job, &seeding.candidates, trials, &rows.data)
    open_packed(&seeding.packed, screen, &seeding.candidates)
    seeding.candidate_rows = <Py_ssize_t*>allocate(job, trials, sizeof(Py_ssize_t))
    seeding.limits = <float*>allocate(job, slots, sizeof(float))
    seeding.closer = <uint32_t*>allocate(job, slots // PANEL, trials * sizeof(uint32_t))
    seeding.lane_gains = allocate_scratch(job, trials, PANEL * sizeof(float))
    seeding.listed = allocate_scratch(job, rows.block_rows, sizeof(int32_t))
    seeding.block_gains = <double*>allocate(job, rows.blocks, trials * sizeof(double))
    seeding.hopes = <double*>allocate(job, trials, sizeof(double))
    seeding.replaced = <double*>allocate(job, slots, sizeof(double))
    seeding.weights = <float*>allocate(job, slots, sizeof(float)) if rows.data.weights != NULL else NULL
    seeding.weight_unit = 1
    if seeding.weights != NULL:
        seeding.weight_unit = 0
        for i in range(rows.data.count):
            seeding.weight_unit = max(seeding.weight_unit, rows.data.weights[i])
        for i in range(rows.data.count):
            # The floor keeps products with the limits clear of underflow.
            seeding.weights[i] = <float>max(rows.data.weights[i] / seeding.weight_unit, 1e-7) * ROUND_UP


cdef void start_task(void* context, Py_ssize_t block, int thread) noexcept nogil:
    cdef Seeding* seeding = <Seeding*>context
    cdef Py_ssize_t i, first = block * seeding.rows.block_rows
    for i in range(first, first + seeding.rows.block_rows):
        # No score is within a negative limit.
        seeding.limits[i] = -1
        if i < seeding.rows.data.count and weight_of(seeding.rows, i) > 0:
            seeding.limits[i] = scaled_high(seeding.screen, seeding.sampler.odds[i])
    sum_whole_block(&seeding.sampler, block)


cdef void screen_task(void* context, Py_ssize_t index, int thread) noexcept nogil:
    cdef Seeding* seeding = <Seeding*>context
    cdef const Screen* screen = seeding.screen
    cdef Block block = open_block(screen, index, thread)
    cdef float* scores = <float*>own(seeding.packed.scores, thread)
    cdef float* gains = <float*>own(seeding.lane_gains, thread)
    cdef Py_ssize_t panel, done, first, trial, lane
    cdef double gain
    memset(gains, 0, seeding.trials * PANEL * sizeof(float))
    narrow_rows(screen, &block, screen.in_order, block.count)
    for panel in range(pieces(block.count, PANEL)):
        done = panel * PANEL
        first = block.first + done
        screen_panel(&seeding.packed, &block, screen.in_order + done, block.count - done, 0, seeding.trials,
                     scores, NULL)
        tiles.add_gains(scores, seeding.trials, seeding.limits + first,
                        seeding.weights + first if seeding.weights != NULL else NULL,
                        gains, seeding.closer + first // PANEL * seeding.trials)
    for trial in range(seeding.trials):
        gain = 0
        for lane in range(PANEL):
            gain += gains[trial * PANEL + lane]
        seeding.block_gains[index * seeding.trials + trial] = gain


cdef void screen_candidates(Seeding* seeding) noexcept nogil:
    cdef const Rows* rows = seeding.rows
    cdef Py_ssize_t block, trial
    # The margin covers float32 sums of at most 64 terms.
    cdef double unit = (1 + 1e-5) * seeding.weight_unit / seeding.screen.frame.scale / seeding.screen.frame.scale
    pack(&seeding.packed)
    run_tasks(seeding.screen.job, screen_task, seeding, rows.blocks,
              rows.data.count * screen_cycles(&rows.data, seeding.trials))
    for trial in range(seeding.trials):
        seeding.hopes[trial] = 0
        for block in range(rows.blocks):
            seeding.hopes[trial] += unit * seeding.block_gains[block * seeding.trials + trial]


cdef void try_task(void* context, Py_ssize_t block, int thread) noexcept nogil:
    """Lets the candidate take the rows of a block that it is nearer to, or undoes that."""
    cdef Seeding* seeding = <Seeding*>context
    cdef Rows rows = seeding.rows[0]
    cdef int32_t* ids = <int32_t*>own(seeding.listed, thread)
    cdef Py_ssize_t first = block * rows.block_rows, ahead = rows_ahead(&rows), count = 0, panel, m, i
    cdef double* odds = seeding.sampler.odds
    cdef double nearer, gain = 0
    cdef uint32_t bits
    cdef Row row
    for panel in range(pieces(block_size(&rows, block), PANEL)):
        bits = seeding.closer[(first // PANEL + panel) * seeding.trials + seeding.trying]
        while bits:
            ids[count] = <int32_t>(panel * PANEL + lowest_bit(bits))
            count += 1
            bits &= bits - 1
    for m in range(min(ahead, count)):
        prefetch_row(&rows, first + ids[m])
    for m in range(count):
        i = first + ids[m]
        if seeding.undo:
            nearer = seeding.replaced[first + m]
        else:
            prefetch_row(&rows, first + ids[min(m + ahead, count - 1)])
            row = read_row(&rows, i, thread)
            nearer = min(odds[i], distance(&row, &seeding.candidates, seeding.trying))
            gain += weight_of(&rows, i) * (odds[i] - nearer)
            seeding.replaced[first + m] = odds[i]
        odds[i] = nearer
        seeding.limits[i] = scaled_high(seeding.screen, nearer)
    for m in range(count):
        if m == 0 or ids[m] // PANEL != ids[m - 1] // PANEL:
            sum_panel(&seeding.sampler, (first + ids[m]) // PANEL)
    if count:
        sum_block(&seeding.sampler, block)
    seeding.block_gains[block] = gain


cdef double try_candidate(Seeding* seeding, int trial, bint undo, Py_ssize_t placed) noexcept nogil:
    cdef Py_ssize_t block
    cdef double gain = 0
    seeding.trying, seeding.undo = trial, undo
    run_tasks(seeding.screen.job, try_task, seeding, seeding.rows.blocks,
              0.3 * seeding.rows.data.count + 2 * pass_cycles(seeding.rows) / placed)
    for block in range(seeding.rows.blocks):
        gain += seeding.block_gains[block]
    return gain


cdef int take_best_candidate(Seeding* seeding, Py_ssize_t placed) noexcept nogil:
    """Applies the candidate of greatest gain, the first of equals, and returns it."""
    cdef int trial, other, applied = -1, best = -1
    cdef double gain, best_gain = 0
    while True:
        trial = 0
        for other in range(seeding.trials):
            if seeding.hopes[other] > seeding.hopes[trial]:
                trial = other
        if best >= 0 and (seeding.screen.job.status != OK or not seeding.hopes[trial] >= best_gain):
            break
        if applied >= 0:
            try_candidate(seeding, applied, True, placed)
        gain, applied = try_candidate(seeding, trial, False, placed), trial
        seeding.hopes[trial] = -1
        if best < 0 or gain > best_gain or gain == best_gain and trial < best:
            best, best_gain = trial, gain
    if applied != best:
        try_candidate(seeding, applied, True, placed)
        try_candidate(seeding, best, False, placed)
    return best


cdef void draw_candidates(Seeding* seeding, int count) noexcept nogil:
    cdef double total = total_odds(&seeding.sampler)
    cdef int trial
    for trial in range(count):
        seeding.candidate_rows[trial] = draw_row(&seeding.sampler, total)
        place_centre(&seeding.candidates, trial, read_row(seeding.rows, seeding.candidate_rows[trial], 0))


cdef void choose_greedily(Seeding* seeding, Py_ssize_t k, Py_ssize_t* chosen) noexcept nogil:
    cdef Job* job = seeding.screen.job
    cdef const Rows* rows = seeding.rows
    cdef Py_ssize_t placed
    draw_candidates(seeding, 1)
    chosen[0] = seeding.candidate_rows[0]
    measure(job, rows, &seeding.candidates, NULL, seeding.sampler.odds)
    run_tasks(job, start_task, seeding, rows.blocks, 4.0 * rows.data.count)
    for placed in range(1, k):
        if job.status != OK:
            return
        if total_odds(&seeding.sampler) == 0:
            draw_distinct(job, &seeding.sampler, chosen, placed, k)
            return
        draw_candidates(seeding, seeding.trials)
        screen_candidates(seeding)
        chosen[placed] = seeding.candidate_rows[take_best_candidate(seeding, placed)]


cdef void seed_greedily(const Screen* screen, Py_ssize_t k, int trials, uint64_t* state,
                        Py_ssize_t* chosen) noexcept nogil:
    """Chooses k rows by greedy k-means++ (Arthur and Vassilvitskii, 2007)."""
    cdef void* mark = screen.job.allocations
    cdef Seeding seeding
    open_seeding(&seeding, screen, trials, state)
    level_odds(screen.job, &seeding.sampler)
    if screen.job.status == OK:
        choose_greedily(&seeding, k, chosen)
    free_since(screen.job, mark)


cdef void seed_randomly(const Screen* screen, Py_ssize_t k, uint64_t* state, Py_ssize_t* chosen) noexcept nogil:
    cdef void* mark = screen.job.allocations
    cdef Sampler sampler
    open_sampler(screen.job, &sampler, screen.rows, state)
    draw_distinct(screen.job, &sampler, chosen, 0, k)
    free_since(screen.job, mark)
