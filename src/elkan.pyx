"""Labels rows with the help of bounds kept between steps.

One lower bound a row (Hamerly), one a group of centres (Yinyang) and one a centre (Elkan) are this one
method, with different group sizes.
"""
from libc.math cimport INFINITY, sqrt, sqrtf
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from kmeans_c._core.job cimport Job, allocate, allocate_scratch, own
from kmeans_c._core.nearest cimport Search, nearest_of, rank_panel
from kmeans_c._core.packing cimport Packed, group_close_centres, slot_of
from kmeans_c._core.reference cimport distance
from kmeans_c._core.rows cimport Row, Rows, read_row
from kmeans_c._core.screen cimport Block, Screen, narrow_rows, scaled_high, scaled_low, screen_cycles
from kmeans_c._core.tiles cimport DIRECTIONS, FEW_COLUMNS, PANEL, ROUND_DOWN, ROUND_UP, Ranking, padded, pieces, tiles

# Rows lie about a unit apart, so after more travel than this the stored bounds have too few digits left.
cdef float LONGEST_TRAVEL = 256


# One thread's view of a block while it relabels it.
cdef struct Work:
    const Bounds* bounds
    const Screen* screen
    Block* block
    int32_t* labels
    float* upper
    float* lower
    Py_ssize_t stride
    int32_t* active  # rows that the bounds do not settle
    float* least
    float* own_low  # squared, to each active row's own centre
    float* own_high
    int32_t* visit_rows  # pairs of a row and a group that must be screened, in order of group
    int32_t* visit_groups


cdef double visit_cycles(const Rows* rows, Py_ssize_t group_size, Py_ssize_t k) noexcept nogil:
    """The rough cost of setting one picked row against one group."""
    if group_size == k:
        return 3 + screen_cycles(&rows.data, k)
    if group_size > 1:
        return 15 + 1.3 * screen_cycles(&rows.data, group_size)
    if rows.data.sparse or rows.data.columns < FEW_COLUMNS:
        return 25 + 5 * rows.mean_length
    return 20 + 0.6 * rows.mean_length / tiles.lanes


cdef int choose_group_size(const Rows* rows, Py_ssize_t k, Algorithm algorithm, double table_bytes) noexcept nogil:
    """How many centres share a lower bound, or 0 for no bounds."""
    cdef double most_groups = table_bytes / (sizeof(float) * rows.blocks * rows.block_rows)
    cdef Py_ssize_t smallest = pieces(k, <Py_ssize_t>max(1.0, min(<double>k, most_groups)))
    cdef double cycles = screen_cycles(&rows.data, k)
    if algorithm != AUTO:
        return <int>smallest if algorithm == ELKAN else 0
    # A sparse row costs as much against one centre as against a vector of them.
    if rows.data.sparse or cycles < 70:
        return <int>k
    # Single pairs are cheap only where a row fills many vectors.
    if rows.data.columns >= 200 and smallest == 1:
        return 1
    # A group must be worth a visit, and the groups few enough to scan.
    return <int>min(k, padded(<Py_ssize_t>max(<double>smallest, sqrt(<double>k), 8 * k / cycles), 8))


cdef inline Py_ssize_t most_visits(const Bounds* bounds, Py_ssize_t count) noexcept nogil:
    """Past this many visits, screening a whole block of `count` rows is cheaper."""
    return <Py_ssize_t>(count / bounds.visit_share)


cdef void open_bounds(Bounds* bounds, Search* search, int group_size) noexcept nogil:
    cdef Job* job = search.packed.screen.job
    cdef const Rows* rows = search.packed.screen.rows
    cdef Py_ssize_t k = search.packed.centres.count
    bounds.search, bounds.group_size, bounds.groups = search, group_size, <int>pieces(k, group_size)
    bounds.valid = False
    if 1 < group_size < k and not rows.data.sparse:
        group_close_centres(&search.packed, group_size)
    cdef double refresh_cycles = screen_cycles(&rows.data, k) + 8.0 * bounds.groups / tiles.lanes
    bounds.visit_share = visit_cycles(rows, group_size, k) / refresh_cycles
    bounds.upper = <float*>allocate(job, rows.blocks * rows.block_rows, sizeof(float))
    bounds.lower = <float*>allocate(job, rows.blocks * rows.block_rows, bounds.groups * sizeof(float))
    bounds.travel = <float*>allocate(job, bounds.groups, sizeof(float))
    bounds.moves = <float*>allocate(job, k, sizeof(float))
    bounds.rows = allocate_scratch(job, 4 * (rows.block_rows + PANEL), sizeof(float))
    bounds.visits = allocate_scratch(
        job, 2 * (most_visits(bounds, rows.block_rows) + rows.block_rows + PANEL), sizeof(int32_t))


cdef void note_moves(Bounds* bounds, const double* shifts) noexcept nogil:
    """Loosens the bounds by each centre's squared shift. NULL means that the centres are new."""
    cdef const Packed* packed = &bounds.search.packed
    cdef Py_ssize_t g, slot, j
    cdef float longest
    bounds.valid = shifts != NULL
    for g in range(bounds.groups if bounds.valid else 0):
        longest = 0
        for slot in range(g * bounds.group_size, min(packed.centres.count, (g + 1) * bounds.group_size)):
            j = slot if packed.order == NULL else packed.order[slot]
            bounds.moves[j] = sqrtf(scaled_high(packed.screen, shifts[j])) * ROUND_UP
            longest = max(longest, bounds.moves[j])
        bounds.travel[g] = (bounds.travel[g] + longest) * ROUND_UP
        bounds.valid &= bounds.travel[g] < LONGEST_TRAVEL
    if not bounds.valid:
        memset(bounds.travel, 0, bounds.groups * sizeof(float))


cdef Work open_work(const Bounds* bounds, Block* block, int32_t* labels) noexcept nogil:
    cdef Work work
    work.bounds, work.screen, work.block = bounds, bounds.search.packed.screen, block
    work.stride = work.screen.rows.block_rows
    work.labels = labels + block.first
    work.upper = bounds.upper + block.first
    work.lower = bounds.lower + block.first * bounds.groups
    work.least = <float*>own(bounds.rows, block.thread)
    work.own_low = work.least + work.stride + PANEL
    work.own_high = work.own_low + work.stride + PANEL
    work.active = <int32_t*>(work.own_high + work.stride + PANEL)
    work.visit_rows = <int32_t*>own(bounds.visits, block.thread)
    work.visit_groups = work.visit_rows + most_visits(bounds, work.stride) + work.stride + PANEL
    return work


cdef void refresh(Work* work, const int32_t* ids, Py_ssize_t count) noexcept nogil:
    """Screens rows against every centre, and renews their bounds. Several groups need a whole block."""
    cdef const Bounds* bounds = work.bounds
    cdef int k = <int>bounds.search.packed.centres.count
    cdef const float* scores
    cdef Py_ssize_t panel, done, i, id
    cdef Ranking ranking
    memset(&ranking, 0, sizeof(ranking))
    narrow_rows(work.screen, work.block, ids, count)
    for panel in range(pieces(count, PANEL)):
        done = panel * PANEL
        if work.screen.job.status:
            return
        scores = rank_panel(bounds.search, work.block, ids + done, count - done, 0, k, bounds.groups > 1, &ranking)
        tiles.ranking_bounds(&ranking, bounds.travel[0])
        if count == work.block.count:
            memcpy(work.labels + done, ranking.label, sizeof(ranking.label))
            memcpy(work.upper + done, ranking.high, sizeof(ranking.high))
            memcpy(work.lower + done, ranking.next, sizeof(ranking.next))
        else:
            for i in range(min(PANEL, count - done)):
                id = ids[done + i]
                work.labels[id], work.upper[id], work.lower[id] = ranking.label[i], ranking.high[i], ranking.next[i]
        if bounds.groups > 1:
            for i in range(min(PANEL, count - done)):
                ranking.label[i] = slot_of(&bounds.search.packed, ranking.label[i])
            tiles.group_bounds(scores, k, bounds.group_size, ranking.label, bounds.travel, work.lower + done,
                               work.stride)


cdef void bound_pairs(Work* work, const int32_t* ids, Py_ssize_t count, Ranking* pairs) noexcept nogil:
    """Sets `low` and `high` for each of up to PANEL rows and the one centre in its `label`."""
    cdef const Search* search = work.bounds.search
    cdef Py_ssize_t i
    cdef int32_t slots[PANEL]
    cdef double squared
    cdef Row row
    if work.block.narrow.kind == DIRECTIONS:
        for i in range(count):
            slots[i] = slot_of(&search.packed, pairs.label[i])
        tiles.screen_pairs(&work.block.narrow, ids, &search.packed.narrow, slots, count, pairs.low, pairs.high)
        return
    # With few columns or sparse rows, one reference distance costs no more than a screen.
    for i in range(count):
        row = read_row(work.screen.rows, work.block.first + ids[i], work.block.thread)
        squared = distance(&row, search.packed.centres, pairs.label[i])
        pairs.low[i], pairs.high[i] = scaled_low(work.screen, squared), scaled_high(work.screen, squared)


cdef inline void set_own(Work* work, Py_ssize_t id, float low, float high) noexcept nogil:
    work.own_low[id], work.own_high[id] = low, high
    work.upper[id] = sqrtf(high) * ROUND_UP


cdef void tighten(Work* work, Py_ssize_t active) noexcept nogil:
    """Renews the active rows' bounds to their own centres."""
    cdef Py_ssize_t panel, done, i, count
    cdef Ranking pairs
    for panel in range(pieces(active, PANEL)):
        done = panel * PANEL
        count = min(PANEL, active - done)
        for i in range(count):
            pairs.label[i] = work.labels[work.active[done + i]]
        bound_pairs(work, work.active + done, count, &pairs)
        for i in range(count):
            set_own(work, work.active[done + i], pairs.low[i], pairs.high[i])


cdef Py_ssize_t list_visits(Work* work) noexcept nogil:
    """Lists the groups that each row's bounds cannot rule out, and stops early if they are too many."""
    cdef const Bounds* bounds = work.bounds
    cdef Py_ssize_t g, i, found, count = 0, most = most_visits(bounds, work.block.count)
    for g in range(bounds.groups):
        found = tiles.list_within(work.lower + g * work.stride, bounds.travel[g], work.upper, work.block.count,
                                  work.visit_rows + count)
        for i in range(count, count + found):
            work.visit_groups[i] = <int32_t>g
        count += found
        if count > most:
            break
    return count


cdef inline float stored_bound(const Work* work, Py_ssize_t group, float low) noexcept nogil:
    return (sqrtf(max(low, <float>0)) + work.bounds.travel[group]) * ROUND_DOWN


cdef bint wins(Work* work, Py_ssize_t id, int32_t rival) noexcept nogil:
    cdef int32_t[2] both = [rival, work.labels[id]]
    cdef Row row = read_row(work.screen.rows, work.block.first + id, work.block.thread)
    return nearest_of(work.screen.job, &row, work.bounds.search.packed.centres, both, 2).label == rival


cdef inline void challenge(Work* work, Py_ssize_t id, Py_ssize_t group, const Ranking* ranking,
                           Py_ssize_t i) noexcept nogil:
    """Sets the best of a group against the row's own centre, and renews the bounds."""
    cdef int32_t rival = ranking.label[i], holder = work.labels[id]
    cdef float* lower = work.lower + id
    cdef Py_ssize_t home
    if rival == holder:
        lower[group * work.stride] = stored_bound(work, group, ranking.next[i])
    elif ranking.low[i] > work.own_high[id] or not (ranking.high[i] < work.own_low[id] or wins(work, id, rival)):
        lower[group * work.stride] = stored_bound(work, group, ranking.low[i])
    else:
        home = slot_of(&work.bounds.search.packed, holder) // work.bounds.group_size
        lower[home * work.stride] = min(lower[home * work.stride], stored_bound(work, home, work.own_low[id]))
        lower[group * work.stride] = stored_bound(work, group, ranking.next[i])
        work.labels[id] = rival
        set_own(work, id, ranking.low[i], ranking.high[i])


cdef void visit(Work* work, Py_ssize_t visits) noexcept nogil:
    cdef const Bounds* bounds = work.bounds
    cdef int first, size = bounds.group_size, k = <int>bounds.search.packed.centres.count
    cdef const int32_t* ids = work.visit_rows
    cdef const int32_t* groups = work.visit_groups
    cdef Py_ssize_t i, count
    cdef Ranking ranking
    for i in range(PANEL):
        ranking.next[i] = INFINITY
    while visits and not work.screen.job.status:
        count = min(PANEL, visits)
        if size == 1:
            memcpy(ranking.label, groups, count * sizeof(int32_t))
            bound_pairs(work, ids, count, &ranking)
        else:
            while groups[count - 1] != groups[0]:
                count -= 1
            first = groups[0] * size
            rank_panel(bounds.search, work.block, ids, count, first, min(size, k - first), False, &ranking)
        for i in range(count):
            challenge(work, ids[i], groups[i], &ranking, i)
        ids += count
        groups += count
        visits -= count


cdef void relabel_block(const Bounds* bounds, Block* block, int32_t* labels) noexcept nogil:
    """Brings a block's labels up to date. They must be as this left them, and padded to whole panels."""
    cdef Work work = open_work(bounds, block, labels)
    if not bounds.valid:
        refresh(&work, work.screen.in_order, block.count)
        return
    tiles.grow_bounds(work.upper, work.labels, bounds.moves, <int>bounds.search.packed.centres.count, block.count)
    tiles.least_bounds(work.lower, work.stride, bounds.travel, bounds.groups, block.count, work.least)
    cdef Py_ssize_t active = tiles.list_within(work.least, 0, work.upper, block.count, work.active)
    cdef Py_ssize_t visits = active
    if bounds.groups > 1 and active:
        narrow_rows(work.screen, block, work.active, active)
        tighten(&work, active)
        visits = list_visits(&work)
    if visits > most_visits(bounds, block.count):
        refresh(&work, work.screen.in_order, block.count)
    elif bounds.groups == 1:
        refresh(&work, work.active, active)
    else:
        visit(&work, visits)
