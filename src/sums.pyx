"""Weighted sums for each cluster, kept up to date from the rows that move.

The rows are cut into stripes by their shape alone, and each cluster's sum within a stripe is taken by one
task, in row order. So the number of threads cannot change a bit.
"""
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from kmeans_c._core.centres cimport Centres
from kmeans_c._core.job cimport OK, Job, allocate, free_since
from kmeans_c._core.rows cimport MOST_BLOCK_ROWS, Row, Rows, block_size, pass_cycles, prefetch_row, read_group
from kmeans_c._core.rows cimport rows_ahead, start_of, stored_at, weight_of
from kmeans_c._core.threads cimport run_tasks, worth_threads
from kmeans_c._core.tiles cimport FLOAT32, FLOAT64, GROUP, TALLY_BYTES, Change, Tally, padded, pieces, tiles


cdef enum:
    NOWHERE = -1
    MOST_STRIPES = 32
    ROWS_PER_TALLY = 256  # and one for each column, so that merging the stripes stays cheap beside a step
    QUEUE = 64  # a multiple of every group

# Compensated sums are good to 1e-32 of what passed through them, so this leaves every digit of a mean.
cdef double MOST_PASSED = 1e9
# One task may get nearly all the rows, and an interrupt must not wait long for it.
cdef double ROUND_CYCLES = 4e8
# Rows whose pass costs less stay in the cache.
cdef double CACHED_CYCLES = 8e4


cdef void open_sums(Job* job, Sums* sums, const Rows* rows, Centres* centres, bint single) noexcept nogil:
    cdef Py_ssize_t k = centres.count, slots = rows.blocks * rows.block_rows
    sums.job, sums.rows, sums.centres, sums.single = job, rows, centres, single
    # Merging stripes of sparse sums would cost more than adding the rows.
    sums.stripes = 1
    if not centres.sparse:
        sums.stripes = rows.data.count // k // (ROWS_PER_TALLY + centres.columns)
        sums.stripes = max(1, min(sums.stripes, MOST_STRIPES, rows.blocks))
    cdef Py_ssize_t width = padded(centres.columns, 8 if centres.columns > 4 else 4)
    # A sparse row touches scattered sums, so each has its error beside it.
    sums.errors_at = 1 if centres.sparse else width
    sums.marks_at = TALLY_BYTES + 2 * width * sizeof(double)
    sums.tally_bytes = sums.marks_at + (padded(pieces(width, 8), 64) if centres.sparse else 0)
    sums.tallies = <char*>allocate(job, sums.stripes * k, sums.tally_bytes)
    sums.counted = <int32_t*>allocate(job, slots, sizeof(int32_t))
    sums.moves = <Move*>allocate(job, slots, sizeof(Move))
    sums.move_counts = <Py_ssize_t*>allocate(job, rows.blocks, sizeof(Py_ssize_t))
    sums.shifts = <double*>allocate(job, 5 * k, sizeof(double))
    sums.origin, sums.overshoot = NULL, 0
    if sums.shifts != NULL:
        sums.masses, sums.gains, sums.lags = sums.shifts + k, sums.shifts + 2 * k, sums.shifts + 3 * k
        sums.pulls = sums.shifts + 4 * k
        memset(sums.counted, NOWHERE, rows.data.count * sizeof(int32_t))


cdef void clear_task(void* context, Py_ssize_t index, int thread) noexcept nogil:
    cdef Sums* sums = <Sums*>context
    memset(tally_of(sums, 0, index), 0, sums.tally_bytes)


cdef void list_moves(Sums* sums, Py_ssize_t block, const int32_t* labels) noexcept nogil:
    """Notes which rows of a block changed cluster, from the block's own labels. Rows of no weight never count."""
    cdef Py_ssize_t i, id, first = block * sums.rows.block_rows, count = 0
    cdef int32_t* counted = sums.counted + first
    cdef int32_t ids[MOST_BLOCK_ROWS]
    for i in range(tiles.list_changed(counted, labels, block_size(sums.rows, block), ids)):
        id = ids[i]
        sums.moves[first + count] = Move(<int32_t>id, counted[id], labels[id])
        counted[id] = labels[id]
        count += weight_of(sums.rows, first + id) > 0
    sums.move_counts[block] = count


cdef Py_ssize_t count_moves(const Sums* sums) noexcept nogil:
    cdef Py_ssize_t block, count = 0
    for block in range(sums.rows.blocks):
        count += sums.move_counts[block]
    return count


cdef inline Change describe_move(const Rows* rows, Py_ssize_t index, Tally* source, Tally* target) noexcept nogil:
    return Change(stored_at(rows, start_of(&rows.data, index)), weight_of(rows, index), source, target)


cdef inline void apply_changes(const Sums* sums, const Rows* rows, Change* changes, const Py_ssize_t* indices,
                               Py_ssize_t count, int thread) noexcept nogil:
    """For at most a group of rows."""
    cdef Row group[GROUP]
    cdef Py_ssize_t i
    if not (rows.data.sparse or rows.data.cosine) and rows.data.type in (FLOAT32, FLOAT64):
        tiles.move_rows(changes, count, rows.data.type, rows.data.columns, sums.errors_at)
        return
    read_group(rows, indices, count, group, thread)
    for i in range(count):
        changes[i].values = group[i].values
    if rows.data.sparse:
        tiles.move_sparse_row(changes, group[0].columns, group[0].length, sums.marks_at)
    else:
        tiles.move_rows(changes, count, FLOAT64, rows.data.columns, sums.errors_at)


cdef void move_task(void* context, Py_ssize_t index, int thread) noexcept nogil:
    """Applies this round's part of one stripe's moves to one share of the clusters."""
    cdef Sums sums = (<Sums*>context)[0]
    cdef Rows rows = sums.rows[0]
    cdef Py_ssize_t stripe = index // sums.shares, share = index % sums.shares
    cdef Py_ssize_t low = share * sums.centres.count // sums.shares
    cdef size_t width = (share + 1) * sums.centres.count // sums.shares - low
    cdef char* tallies = <char*>tally_of(&sums, stripe, low)
    cdef size_t source, target, queued = 0, applied = 0, waiting = min(rows_ahead(&rows) + rows.group, QUEUE)
    cdef bint far = pass_cycles(&rows) > CACHED_CYCLES
    cdef Py_ssize_t block, first, m, row
    cdef Change queue[QUEUE]  # changes wait here while their rows come from memory
    cdef Py_ssize_t indices[QUEUE]
    cdef Py_ssize_t slices = sums.stripes * sums.rounds, piece = stripe * sums.rounds + sums.round
    for block in range(piece * rows.blocks // slices, (piece + 1) * rows.blocks // slices):
        first = block * rows.block_rows
        for m in range(first, first + sums.move_counts[block]):
            row, source, target = first + sums.moves[m].id, sums.moves[m].source - low, sums.moves[m].target - low
            if source >= width and target >= width:
                continue
            if far:
                prefetch_row(&rows, row)
            indices[queued % QUEUE] = row
            queue[queued % QUEUE] = describe_move(
                &rows, row, <Tally*>(tallies + source * sums.tally_bytes) if source < width else NULL,
                <Tally*>(tallies + target * sums.tally_bytes) if target < width else NULL)
            queued += 1
            if queued - applied == waiting:
                apply_changes(&sums, &rows, queue + applied % QUEUE, indices + applied % QUEUE, rows.group, thread)
                applied += rows.group
    while applied < queued:
        apply_changes(&sums, &rows, queue + applied % QUEUE, indices + applied % QUEUE,
                      min(rows.group, <Py_ssize_t>(queued - applied)), thread)
        applied += rows.group


cdef void apply_moves(Sums* sums) noexcept nogil:
    cdef Py_ssize_t turn, moves = count_moves(sums)
    cdef double cycles = 4 * pass_cycles(sums.rows) * moves / sums.rows.data.count
    # The system may first have to supply the sums' pages.
    cdef double paging_cycles = 4.0 * min(moves, sums.centres.count) * sums.tally_bytes
    sums.shares = 1
    if worth_threads(sums.job, cycles) and sums.stripes < sums.job.threads:
        sums.shares = min(sums.centres.count, pieces(2 * sums.job.threads, sums.stripes))
    sums.rounds = 1 + <Py_ssize_t>((cycles + paging_cycles) / ROUND_CYCLES)
    for turn in range(sums.rounds):
        sums.round = turn
        run_tasks(sums.job, move_task, sums, sums.stripes * sums.shares, cycles / sums.rounds)
    memset(sums.move_counts, 0, sums.rows.blocks * sizeof(Py_ssize_t))


cdef struct Listing:
    Sums* sums
    const int32_t* labels


cdef void list_task(void* context, Py_ssize_t block, int thread) noexcept nogil:
    cdef Listing* listing = <Listing*>context
    cdef const Rows* rows = listing.sums.rows
    cdef int32_t labels[MOST_BLOCK_ROWS]  # a tile reads past their end
    memcpy(labels, listing.labels + block * rows.block_rows, block_size(rows, block) * sizeof(int32_t))
    list_moves(listing.sums, block, labels)


cdef void add_up(Sums* sums, const int32_t* labels) noexcept nogil:
    """Moves every row to the cluster that its label names."""
    cdef Listing listing = Listing(sums, labels)
    run_tasks(sums.job, list_task, &listing, sums.rows.blocks, 3.0 * sums.rows.data.count)
    if sums.job.status == OK:
        apply_moves(sums)


cdef bint may_have_drifted(const Sums* sums) noexcept nogil:
    cdef Py_ssize_t j
    cdef Tally tally
    for j in range(sums.centres.count):
        tally = merged_tally(sums, j)
        if tally.count and (tally.size_passed > MOST_PASSED * tally.size
                            or tally.weight_passed > MOST_PASSED * tally.weight.sum):
            return True
    return False


cdef void sum_afresh(Sums* sums) noexcept nogil:
    cdef void* mark = sums.job.allocations
    cdef Py_ssize_t slots = sums.rows.blocks * sums.rows.block_rows
    cdef Py_ssize_t tallies = sums.stripes * sums.centres.count
    cdef int32_t* labels = <int32_t*>allocate(sums.job, slots, sizeof(int32_t))
    if labels != NULL:
        memcpy(labels, sums.counted, slots * sizeof(int32_t))
        memset(sums.counted, NOWHERE, slots * sizeof(int32_t))
        run_tasks(sums.job, clear_task, sums, tallies, 0.1 * tallies * sums.tally_bytes)
        add_up(sums, labels)
    free_since(sums.job, mark)


cdef void move_row(Sums* sums, Py_ssize_t index, Py_ssize_t target) noexcept nogil:
    """Moves one row at once, whatever its label says."""
    cdef Py_ssize_t stripe = ((index // sums.rows.block_rows + 1) * sums.stripes - 1) // sums.rows.blocks
    cdef Change change = describe_move(
        sums.rows, index, tally_of(sums, stripe, sums.counted[index]), tally_of(sums, stripe, target))
    apply_changes(sums, sums.rows, &change, &index, 1, 0)
    sums.counted[index] = <int32_t>target


cdef void undo_drift(Sums* sums) noexcept nogil:
    if may_have_drifted(sums):
        sum_afresh(sums)
