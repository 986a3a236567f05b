"""Starting centres: greedy k-means++, or random rows.

The screen gives the most that each candidate could gain. Only one that could still be the best is then measured, and
only on the rows that it might win. So the choice is that of the reference distance, whatever the screen's rounding.
"""
from libc.math cimport log
from libc.stdint cimport int32_t, uint32_t, uint64_t

from kmeans_c._core.candidates cimport Candidates, draw_candidates, open_candidates, screen_candidates
from kmeans_c._core.centres cimport place_centre
from kmeans_c._core.job cimport OK, Job, Scratch, allocate, allocate_scratch, free_since, own
from kmeans_c._core.reference cimport measure, measure_listed
from kmeans_c._core.rows cimport Rows, block_size, pass_cycles, read_row, weight_of
from kmeans_c._core.sampling cimport Sampler, draw_distinct, draw_row, level_odds, open_sampler, sum_block, sum_panel
from kmeans_c._core.sampling cimport sum_whole_block, total_odds
from kmeans_c._core.screen cimport Screen, scaled_high
from kmeans_c._core.threads cimport run_tasks
from kmeans_c._core.tiles cimport PANEL, lowest_bit, pieces

# A candidate wins a row at this share of its present squared distance. Were it 1, no screen could rule out the sparse
# unit rows that share no column with any centre, as they all tie.
cdef double CUT = 1 - 1e-4


cdef struct Seeding:
    const Screen* screen
    const Rows* rows
    Sampler sampler  # its odds are the squared distances to the centre that last won each row
    Candidates candidates
    Scratch listed
    double* block_gains
    int trying  # the candidate whose distances are applied
    double* replaced  # for each block: the odds that it replaced, in order, so that they can be put back
    bint undo


cdef int default_trials(Py_ssize_t k) noexcept nogil:
    return 2 + <int>log(<double>k)


cdef void start_task(void* context, Py_ssize_t block, int thread) noexcept nogil:
    cdef Seeding* seeding = <Seeding*>context
    cdef Py_ssize_t i, first = block * seeding.rows.block_rows
    for i in range(first, first + seeding.rows.block_rows):
        # No score is within a negative limit.
        seeding.candidates.limits[i] = -1
        if i < seeding.rows.data.count and weight_of(seeding.rows, i) > 0:
            seeding.candidates.limits[i] = scaled_high(seeding.screen, CUT * seeding.sampler.odds[i])
    sum_whole_block(&seeding.sampler, block)


cdef inline uint32_t closer_bits(const Seeding* seeding, Py_ssize_t panel) noexcept nogil:
    return seeding.candidates.closer[panel * seeding.candidates.trials + seeding.trying]


cdef void try_task(void* context, Py_ssize_t block, int thread) noexcept nogil:
    """Lets the candidate take the rows of a block that it wins, or undoes that."""
    cdef Seeding* seeding = <Seeding*>context
    cdef const Rows* rows = seeding.rows
    cdef int32_t* ids = <int32_t*>own(seeding.listed, thread)
    cdef Py_ssize_t first = block * rows.block_rows, panels = pieces(block_size(rows, block), PANEL)
    cdef Py_ssize_t count = 0, panel, m, i
    cdef double* odds = seeding.sampler.odds
    cdef double* others = seeding.replaced + first
    cdef float* limits = seeding.candidates.limits
    cdef Screen screen = seeding.screen[0]  # a copy, which no store can change
    cdef double lead, gain = 0
    cdef uint32_t bits
    for panel in range(panels):
        bits = closer_bits(seeding, first // PANEL + panel)
        while bits:
            ids[count] = <int32_t>(panel * PANEL + lowest_bit(bits))
            count += 1
            bits &= bits - 1
    if not seeding.undo:
        measure_listed(rows, &seeding.candidates.centres, seeding.candidates.slots[seeding.trying], first, ids, count,
                       others, thread)
    for m in range(count):
        i = first + ids[m]
        lead = CUT * odds[i] - others[m]
        if lead > 0 or seeding.undo:
            gain += weight_of(rows, i) * lead
            odds[i], others[m] = others[m], odds[i]
            limits[i] = scaled_high(&screen, CUT * odds[i])
        else:
            others[m] = odds[i]
    for panel in range(first // PANEL, first // PANEL + panels):
        if closer_bits(seeding, panel):
            sum_panel(&seeding.sampler, panel)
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
    cdef double* hopes = seeding.candidates.hopes
    cdef double gain, best_gain = 0
    while True:
        trial = 0
        for other in range(seeding.candidates.trials):
            if hopes[other] > hopes[trial]:
                trial = other
        if best >= 0 and (seeding.screen.job.status != OK or not hopes[trial] >= best_gain):
            break
        if applied >= 0:
            try_candidate(seeding, applied, True, placed)
        gain, applied = try_candidate(seeding, trial, False, placed), trial
        hopes[trial] = -1
        if best < 0 or gain > best_gain or gain == best_gain and trial < best:
            best, best_gain = trial, gain
    if applied != best:
        try_candidate(seeding, applied, True, placed)
        try_candidate(seeding, best, False, placed)
    return best


cdef void choose_greedily(Seeding* seeding, Py_ssize_t k, Py_ssize_t* chosen) noexcept nogil:
    cdef Job* job = seeding.screen.job
    cdef const Rows* rows = seeding.rows
    cdef Py_ssize_t placed
    cdef double total
    chosen[0] = draw_row(&seeding.sampler, total_odds(&seeding.sampler))
    place_centre(&seeding.candidates.centres, 0, read_row(rows, chosen[0], 0))
    measure(job, rows, &seeding.candidates.centres, NULL, seeding.sampler.odds)
    run_tasks(job, start_task, seeding, rows.blocks, 4.0 * rows.data.count)
    for placed in range(1, k):
        if job.status != OK:
            return
        total = total_odds(&seeding.sampler)
        if total == 0:
            draw_distinct(job, &seeding.sampler, chosen, placed, k)
            return
        draw_candidates(&seeding.candidates, total, k - 1 - placed)
        screen_candidates(&seeding.candidates)
        chosen[placed] = seeding.candidates.rows[take_best_candidate(seeding, placed)]


cdef void seed_greedily(const Screen* screen, Py_ssize_t k, int trials, double table_bytes, uint64_t* state,
                        Py_ssize_t* chosen) noexcept nogil:
    """Chooses k rows by greedy k-means++ (Arthur and Vassilvitskii, 2007)."""
    cdef Job* job = screen.job
    cdef const Rows* rows = screen.rows
    cdef void* mark = job.allocations
    cdef Seeding seeding
    seeding.screen, seeding.rows = screen, rows
    open_sampler(job, &seeding.sampler, rows, state)
    open_candidates(&seeding.candidates, screen, &seeding.sampler, k, trials, table_bytes)
    seeding.listed = allocate_scratch(job, rows.block_rows, sizeof(int32_t))
    seeding.block_gains = <double*>allocate(job, rows.blocks, sizeof(double))
    seeding.replaced = <double*>allocate(job, rows.blocks * rows.block_rows, sizeof(double))
    level_odds(job, &seeding.sampler)
    if job.status == OK:
        choose_greedily(&seeding, k, chosen)
    free_since(job, mark)


cdef void seed_randomly(const Screen* screen, Py_ssize_t k, uint64_t* state, Py_ssize_t* chosen) noexcept nogil:
    cdef void* mark = screen.job.allocations
    cdef Sampler sampler
    open_sampler(screen.job, &sampler, screen.rows, state)
    draw_distinct(screen.job, &sampler, chosen, 0, k)
    free_since(screen.job, mark)
