"""The core's random generator, and weighted draws of rows."""
from libc.stdint cimport uint64_t

from kmeans_c._core.job cimport OK, Job, allocate
from kmeans_c._core.rows cimport Matrix, Rows, block_size, weight_of
from kmeans_c._core.threads cimport run_tasks, stopped
from kmeans_c._core.tiles cimport PANEL, pieces


cdef double uniform(uint64_t* state) noexcept nogil:
    """A value in [0, 1), by SplitMix64 (Steele, Lea and Flood, 2014; Stafford's constants)."""
    state[0] += 0x9E3779B97F4A7C15ULL
    cdef uint64_t bits = state[0]
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return ((bits ^ (bits >> 31)) >> 11) / 9007199254740992.0


cdef void open_urn(Job* job, Urn* urn, const Matrix* data, uint64_t* state) noexcept nogil:
    cdef Py_ssize_t i
    urn.state, urn.count, urn.total = state, data.count, data.count
    urn.totals = NULL if data.weights == NULL else <double*>allocate(job, data.count, sizeof(double))
    for i in range(data.count if urn.totals != NULL else 0):
        urn.totals[i] = urn.total = data.weights[i] + (urn.total if i else 0)


cdef void draw_rows(Urn* urn, Py_ssize_t* picks, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i, span = urn.count, half, done, lane, lanes
    cdef double targets[PANEL]
    if urn.totals == NULL:
        for i in range(count):
            picks[i] = <Py_ssize_t>(uniform(urn.state) * urn.count)
        return
    # A panel of binary searches runs in step, so that their cache misses overlap.
    for i in range(pieces(count, PANEL)):
        done, span = i * PANEL, urn.count
        lanes = min(PANEL, count - done)
        for lane in range(lanes):
            targets[lane], picks[done + lane] = uniform(urn.state) * urn.total, 0
        while span > 1:
            half = span // 2
            for lane in range(lanes):
                picks[done + lane] += half * (urn.totals[picks[done + lane] + half - 1] <= targets[lane])
            span -= half


cdef void open_sampler(Job* job, Sampler* sampler, const Rows* rows, uint64_t* state) noexcept nogil:
    cdef Py_ssize_t slots = rows.blocks * rows.block_rows
    sampler.rows, sampler.state = rows, state
    sampler.odds = <double*>allocate(job, slots, sizeof(double))
    sampler.panel_sums = <double*>allocate(job, slots // PANEL, sizeof(double))
    sampler.block_sums = <double*>allocate(job, rows.blocks, sizeof(double))


cdef void sum_panel(Sampler* sampler, Py_ssize_t panel) noexcept nogil:
    """Must follow a change of odds, and be followed by `sum_block`."""
    cdef const double* odds = sampler.odds + panel * PANEL
    cdef const double* weights = sampler.rows.data.weights
    cdef double[4] sums = [0, 0, 0, 0]
    cdef Py_ssize_t i, lane
    if weights == NULL:
        for i in range(PANEL // 4):
            for lane in range(4):
                sums[lane] += odds[4 * i + lane]
    elif (panel + 1) * PANEL <= sampler.rows.data.count:
        for i in range(PANEL // 4):
            for lane in range(4):
                sums[lane] += odds[4 * i + lane] * weights[panel * PANEL + 4 * i + lane]
    else:
        for i in range(sampler.rows.data.count - panel * PANEL):
            sums[i % 4] += odds[i] * weights[panel * PANEL + i]
    sampler.panel_sums[panel] = (sums[0] + sums[1]) + (sums[2] + sums[3])


cdef inline double sum_of(const double* values, Py_ssize_t count) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(count):
        total += values[i]
    return total


cdef void sum_block(Sampler* sampler, Py_ssize_t block) noexcept nogil:
    cdef Py_ssize_t panels = sampler.rows.block_rows // PANEL
    sampler.block_sums[block] = sum_of(sampler.panel_sums + block * panels, panels)


cdef void sum_whole_block(Sampler* sampler, Py_ssize_t block) noexcept nogil:
    cdef Py_ssize_t panel, first = block * sampler.rows.block_rows // PANEL
    for panel in range(pieces(block_size(sampler.rows, block), PANEL)):
        sum_panel(sampler, first + panel)
    sum_block(sampler, block)


cdef void level_task(void* context, Py_ssize_t block, int thread) noexcept nogil:
    cdef Sampler* sampler = <Sampler*>context
    cdef Py_ssize_t i, first = block * sampler.rows.block_rows
    for i in range(first, first + block_size(sampler.rows, block)):
        sampler.odds[i] = 1
    sum_whole_block(sampler, block)


cdef void level_odds(Job* job, Sampler* sampler) noexcept nogil:
    """Makes draws follow the weights alone."""
    run_tasks(job, level_task, sampler, sampler.rows.blocks, 2.0 * sampler.rows.data.count)


cdef double total_odds(const Sampler* sampler) noexcept nogil:
    return sum_of(sampler.block_sums, sampler.rows.blocks)


cdef Py_ssize_t find_share(const double* shares, Py_ssize_t count, double* target) noexcept nogil:
    """The share in which `target` falls, and its place there. Rounding never picks an empty share."""
    cdef Py_ssize_t i, last = 0
    for i in range(count):
        if target[0] < shares[i]:
            return i
        if shares[i] > 0:
            last = i
        target[0] -= shares[i]
    target[0] = shares[last]
    return last


cdef Py_ssize_t draw_row(Sampler* sampler, double total) noexcept nogil:
    cdef const Rows* rows = sampler.rows
    cdef double target = uniform(sampler.state) * total
    cdef double shares[PANEL]
    cdef Py_ssize_t first = rows.block_rows * find_share(sampler.block_sums, rows.blocks, &target)
    first += PANEL * find_share(sampler.panel_sums + first // PANEL, rows.block_rows // PANEL, &target)
    cdef Py_ssize_t i, count = min(PANEL, rows.data.count - first)
    for i in range(count):
        shares[i] = sampler.odds[first + i] * weight_of(rows, first + i)
    return first + find_share(shares, count, &target)


cdef void remove_row(Sampler* sampler, Py_ssize_t index) noexcept nogil:
    sampler.odds[index] = 0
    sum_panel(sampler, index // PANEL)
    sum_block(sampler, index // sampler.rows.block_rows)


cdef void draw_distinct(Job* job, Sampler* sampler, Py_ssize_t* chosen, Py_ssize_t done,
                        Py_ssize_t count) noexcept nogil:
    """Fills chosen[done:count] by weight. A row repeats only once all of positive weight are taken."""
    cdef Py_ssize_t j
    level_odds(job, sampler)
    for j in range(count):
        if job.status != OK or j % 64 == 63 and stopped(job, 0):
            return
        if j >= done:
            if total_odds(sampler) == 0:
                level_odds(job, sampler)
            chosen[j] = draw_row(sampler, total_odds(sampler))
        remove_row(sampler, chosen[j])
