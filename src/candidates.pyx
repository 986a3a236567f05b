"""The candidates of each round of k-means++, and the most that each could gain.

A pass over long rows costs little more for many candidates than for a few, so those of later rounds are drawn and
screened ahead. One whose odds have since fallen is kept only by that share, which makes it a fair draw again.
"""
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memmove, memset

from kmeans_c._core.centres cimport open_centres, place_centre
from kmeans_c._core.job cimport Job, allocate, allocate_scratch, own
from kmeans_c._core.packing cimport open_packed, pack, screen_panel
from kmeans_c._core.rows cimport Rows, read_row
from kmeans_c._core.sampling cimport Sampler, draw_row, uniform
from kmeans_c._core.screen cimport Block, Screen, narrow_rows, open_block, screen_cycles
from kmeans_c._core.threads cimport run_tasks
from kmeans_c._core.tiles cimport PANEL, ROUND_UP, pieces, prefetch, tiles


cdef enum:
    LONG_ROW = 32  # columns from which candidates are drawn ahead

# Draws run ahead only until the odds are likely to have fallen by this share. Were it a simple fraction, rounding
# would set the queue's length on one-hot rows.
cdef double MOST_DECAY = 0.2501237


cdef Py_ssize_t count_centres(const Rows* rows, Py_ssize_t k, int trials, double table_bytes) noexcept nogil:
    """How many candidates a pass screens. Their scores count as the table of bounds."""
    cdef double room = table_bytes / (sizeof(float) * rows.blocks * rows.block_rows)
    # Past this, a row's scores take longer to store than to work out again.
    cdef double paying = 24 + 2 * rows.mean_length if rows.data.sparse else rows.mean_length / 2
    cdef Py_ssize_t most = min(<Py_ssize_t>min(room, paying), k, MOST_AHEAD)
    if rows.data.sparse:
        most -= most % 8
    cdef int fewest_rounds = 2 if paying >= MOST_AHEAD else 3
    return most if rows.data.columns >= LONG_ROW and most >= fewest_rounds * trials else trials


cdef void narrow_weights(Candidates* candidates, const Rows* rows) noexcept nogil:
    cdef Py_ssize_t i
    cdef double unit = 0
    for i in range(rows.data.count):
        unit = max(unit, rows.data.weights[i])
    for i in range(rows.data.count):
        # The floor keeps products with the limits clear of underflow.
        candidates.weights[i] = <float>max(rows.data.weights[i] / unit, 1e-7) * ROUND_UP
    candidates.weight_unit = unit


cdef void open_candidates(Candidates* candidates, const Screen* screen, Sampler* sampler, Py_ssize_t k, int trials,
                          double table_bytes) noexcept nogil:
    cdef Job* job = screen.job
    cdef const Rows* rows = screen.rows
    cdef Py_ssize_t places = rows.blocks * rows.block_rows, count = count_centres(rows, k, trials, table_bytes)
    candidates.screen, candidates.sampler, candidates.trials = screen, sampler, trials
    candidates.queued, candidates.last_total, candidates.weight_unit = 0, 0, 1
    open_centres(job, &candidates.centres, count, &rows.data)
    open_packed(&candidates.packed, screen, &candidates.centres)
    candidates.rows = <Py_ssize_t*>allocate(job, trials, sizeof(Py_ssize_t))
    candidates.slots = <int32_t*>allocate(job, trials, sizeof(int32_t))
    candidates.hopes = <double*>allocate(job, trials, sizeof(double))
    candidates.closer = <uint32_t*>allocate(job, places // PANEL, trials * sizeof(uint32_t))
    candidates.limits = <float*>allocate(job, places, sizeof(float))
    candidates.lane_gains = allocate_scratch(job, trials, PANEL * sizeof(float))
    candidates.block_gains = <double*>allocate(job, rows.blocks, trials * sizeof(double))
    candidates.scores = <float*>allocate(job, places, count * sizeof(float)) if count > trials else NULL
    candidates.weights = <float*>allocate(job, places, sizeof(float)) if rows.data.weights != NULL else NULL
    if candidates.weights != NULL:
        narrow_weights(candidates, rows)


cdef Proposal propose(Sampler* sampler, double total) noexcept nogil:
    cdef Py_ssize_t row = draw_row(sampler, total)
    return Proposal(row, sampler.odds[row], -1)


cdef Proposal take_proposal(Candidates* candidates, double total) noexcept nogil:
    cdef Proposal first
    cdef double odds
    while candidates.queued:
        first = candidates.queue[0]
        candidates.queued -= 1
        memmove(&candidates.queue[0], &candidates.queue[1], candidates.queued * sizeof(Proposal))
        odds = candidates.sampler.odds[first.row]
        if uniform(candidates.sampler.state) * first.odds < odds:
            return first
    return propose(candidates.sampler, total)


cdef void draw_candidates(Candidates* candidates, double total, Py_ssize_t rounds_left) noexcept nogil:
    """The draws follow from the odds and the columns alone, never from the storage or a speed setting."""
    cdef Proposal proposal
    cdef int trial
    for trial in range(candidates.trials):
        proposal = take_proposal(candidates, total)
        candidates.rows[trial], candidates.slots[trial] = proposal.row, proposal.slot
    if candidates.last_total == 0 or candidates.centres.columns < LONG_ROW:
        candidates.last_total = total
        return
    cdef double decay = max(1 - total / candidates.last_total, 1e-9)
    cdef Py_ssize_t wanted = candidates.trials * min(<Py_ssize_t>(MOST_DECAY / decay), rounds_left, MOST_AHEAD)
    while candidates.queued < min(wanted, MOST_AHEAD):
        candidates.queue[candidates.queued] = propose(candidates.sampler, total)
        candidates.queued += 1
    candidates.last_total = total


cdef int32_t add_centre(Candidates* candidates, Py_ssize_t row) noexcept nogil:
    place_centre(&candidates.centres, candidates.fresh, read_row(candidates.screen.rows, row, 0))
    candidates.fresh += 1
    return candidates.fresh - 1


cdef void renew_centres(Candidates* candidates) noexcept nogil:
    """This round's candidates, and as many of the queue as there is room for."""
    cdef int i
    for i in range(candidates.trials):
        candidates.slots[i] = add_centre(candidates, candidates.rows[i])
    for i in range(min(candidates.queued, candidates.centres.count - candidates.trials)):
        candidates.queue[i].slot = add_centre(candidates, candidates.queue[i].row)
    pack(&candidates.packed)


cdef void screen_task(void* context, Py_ssize_t index, int thread) noexcept nogil:
    cdef Candidates* candidates = <Candidates*>context
    cdef const Screen* screen = candidates.screen
    cdef Block block = open_block(screen, index, thread)
    cdef float* scores = <float*>own(candidates.packed.scores, thread)
    cdef float* gains = <float*>own(candidates.lane_gains, thread)
    cdef Py_ssize_t panel, done, first, trial, lane, trials = candidates.trials
    cdef double gain
    memset(gains, 0, trials * PANEL * sizeof(float))
    if candidates.fresh:
        narrow_rows(screen, &block, screen.in_order, block.count)
    for panel in range(pieces(block.count, PANEL)):
        done = panel * PANEL
        first = block.first + done
        if candidates.scores != NULL:
            scores = candidates.scores + first * candidates.centres.count
        if candidates.fresh:
            screen_panel(&candidates.packed, &block, screen.in_order + done, block.count - done, 0, candidates.fresh,
                         scores, NULL)
        else:
            for trial in range(trials):
                prefetch(scores + (4 * candidates.centres.count + candidates.slots[trial]) * PANEL, 4 * PANEL)
        tiles.add_gains(scores, candidates.slots, trials, candidates.limits + first,
                        candidates.weights + first if candidates.weights != NULL else NULL,
                        gains, candidates.closer + first // PANEL * trials)
    for trial in range(trials):
        gain = 0
        for lane in range(PANEL):
            gain += gains[trial * PANEL + lane]
        candidates.block_gains[index * trials + trial] = gain


cdef void screen_candidates(Candidates* candidates) noexcept nogil:
    """Sets `slots`, `hopes` and `closer`."""
    cdef const Screen* screen = candidates.screen
    cdef const Rows* rows = screen.rows
    cdef Py_ssize_t block, trial, trials = candidates.trials
    # The margin covers float32 sums of at most 64 terms.
    cdef double unit = (1 + 1e-5) * candidates.weight_unit / screen.frame.scale / screen.frame.scale
    candidates.fresh = 0
    # The queue is screened from its front, so if the last candidate has a slot, they all do.
    if candidates.slots[trials - 1] < 0:
        renew_centres(candidates)
    run_tasks(screen.job, screen_task, candidates, rows.blocks,
              rows.data.count * (screen_cycles(&rows.data, candidates.fresh) if candidates.fresh else trials / 4.0))
    for trial in range(trials):
        candidates.hopes[trial] = 0
        for block in range(rows.blocks):
            candidates.hopes[trial] += unit * candidates.block_gains[block * trials + trial]
