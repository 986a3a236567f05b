"""Screen, then recheck: the one way in which a row finds its nearest centre."""
from libc.float cimport FLT_MAX
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy

from kmeans_c._core.centres cimport Centres
from kmeans_c._core.job cimport OK, OUT_OF_RANGE, Job, allocate_scratch, fail, own
from kmeans_c._core.packing cimport open_packed, pack, screen_panel, slot_of
from kmeans_c._core.reference cimport LARGEST_SQUARE, Measurement, close_measurement, distance, measure_rows
from kmeans_c._core.reference cimport measure_task, open_measurement
from kmeans_c._core.rows cimport Matrix, Row, prefetch_row, read_row, stored_values
from kmeans_c._core.screen cimport Block, Screen, narrow_rows, open_block, scaled_high, scaled_low, screen_cycles
from kmeans_c._core.threads cimport run_tasks, stopped
from kmeans_c._core.tiles cimport COORDINATES, PANEL, Ranking, lowest_bit, pieces, tiles


cdef enum:
    LONG_PANEL = 1 << 16  # centres times columns past which one block could delay an interrupt


cdef Nearest nearest_of(Job* job, const Row* row, const Centres* centres, const int32_t* among,
                        Py_ssize_t count) noexcept nogil:
    """The nearest of the `count` centres listed, or with no list, of the first `count`."""
    cdef Nearest nearest = Nearest(0, INFINITY, INFINITY)
    cdef Py_ssize_t i, j
    cdef double squared
    for i in range(count):
        j = among[i] if among != NULL else i
        squared = distance(row, centres, j)
        if squared < nearest.distance or squared == nearest.distance and j < nearest.label:
            nearest = Nearest(<int32_t>j, squared, nearest.distance)
        else:
            nearest.runner_up = min(nearest.runner_up, squared)
    # No screen decides a row that is not finite, so every such row comes here.
    if not nearest.distance <= LARGEST_SQUARE:
        fail(job, OUT_OF_RANGE)
    return nearest


cdef void open_search(Search* search, const Screen* screen, Centres* centres) noexcept nogil:
    open_packed(&search.packed, screen, centres)
    search.contenders = allocate_scratch(screen.job, PANEL * centres.count, sizeof(int32_t))


cdef inline void name_centres(const Search* search, int32_t* slots, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count if search.packed.order != NULL else 0):
        slots[i] = search.packed.order[slots[i]]


cdef void recheck(const Search* search, const Block* block, const int32_t* ids, int first, int k,
                  const float* scores, uint32_t undecided, Ranking* ranking) noexcept nogil:
    cdef const Screen* screen = search.packed.screen
    cdef int32_t* contenders = <int32_t*>own(search.contenders, block.thread)
    cdef int32_t counts[PANEL]
    cdef uint32_t left = undecided
    cdef Py_ssize_t i
    cdef Nearest nearest
    cdef Row row
    while left:
        prefetch_row(screen.rows, block.first + ids[lowest_bit(left)])
        left &= left - 1
    tiles.list_contenders(scores, first, k, undecided, ranking, contenders, counts)
    while undecided:
        i = lowest_bit(undecided)
        undecided &= undecided - 1
        name_centres(search, contenders + i * k, counts[i])
        row = read_row(screen.rows, block.first + ids[i], block.thread)
        nearest = nearest_of(screen.job, &row, search.packed.centres, contenders + i * k, counts[i])
        ranking.label[i] = nearest.label
        ranking.low[i] = scaled_low(screen, nearest.distance)
        ranking.high[i] = scaled_high(screen, nearest.distance)
        ranking.next[i] = min(ranking.next[i], scaled_low(screen, nearest.runner_up))


cdef const float* rank_panel(const Search* search, const Block* block, const int32_t* ids, Py_ssize_t count,
                             int first, int k, bint keep_scores, Ranking* ranking) noexcept nogil:
    """Finds the nearest centre in slots first .. first + k for the first PANEL of `count` narrowed rows.

    With `keep_scores`, it returns the screen's lower bounds for all those slots.
    """
    cdef float* scores = <float*>own(search.packed.scores, block.thread)
    # With few columns, a store for each score costs more than a rare second screen.
    cdef bint keep = keep_scores or block.narrow.kind != COORDINATES
    cdef uint32_t undecided = screen_panel(
        &search.packed, block, ids, count, first, k, scores if keep else NULL, ranking)
    if undecided and not keep:
        screen_panel(&search.packed, block, ids, count, first, k, scores, ranking)
    name_centres(search, ranking.label, min(count, PANEL))
    if k * search.packed.screen.rows.mean_length > LONG_PANEL and stopped(search.packed.screen.job, block.thread):
        return scores
    if undecided:
        recheck(search, block, ids, first, k, scores, undecided, ranking)
    return scores


cdef void find_rivals(const Search* search, const Block* block, Py_ssize_t done, const int32_t* labels,
                      Rivals* rivals) noexcept nogil:
    """Fills `rivals` for the panel of narrowed rows from id `done` on, whose own centres are in `labels`."""
    cdef const Screen* screen = search.packed.screen
    cdef const Centres* centres = search.packed.centres
    cdef float* scores = <float*>own(search.packed.scores, block.thread)
    cdef int32_t* contenders = <int32_t*>own(search.contenders, block.thread)
    cdef Py_ssize_t i, slot, listed, count = min(PANEL, block.count - done)
    cdef int k = <int>centres.count
    cdef float high
    cdef Ranking ranking
    cdef Nearest nearest
    cdef Row row
    screen_panel(&search.packed, block, screen.in_order + done, block.count - done, 0, k, scores, NULL)
    for i in range(count):
        scores[<Py_ssize_t>slot_of(&search.packed, labels[i]) * PANEL + i] = INFINITY
    tiles.rank_scores(scores, k, &ranking)
    name_centres(search, ranking.label, count)
    memcpy(rivals.label, ranking.label, sizeof(ranking.label))
    measure_rows(screen.rows, centres, block.first + done, count, labels, rivals.own_distance, block.thread)
    measure_rows(screen.rows, centres, block.first + done, count, rivals.label, rivals.distance, block.thread)
    for i in range(count):
        high = min(scaled_high(screen, rivals.distance[i]), FLT_MAX)
        if ranking.next[i] <= high:
            listed = 0
            for slot in range(k):
                contenders[listed] = <int32_t>slot
                listed += scores[slot * PANEL + i] <= high
            name_centres(search, contenders, listed)
            row = read_row(screen.rows, block.first + done + i, block.thread)
            nearest = nearest_of(screen.job, &row, centres, contenders, listed)
            rivals.label[i], rivals.distance[i] = nearest.label, nearest.distance


cdef void label_block(const Search* search, Block* block, int32_t* labels) noexcept nogil:
    """Labels every row of a block, with no help from earlier steps."""
    cdef const Screen* screen = search.packed.screen
    cdef Py_ssize_t panel, done
    cdef Ranking ranking
    narrow_rows(screen, block, screen.in_order, block.count)
    for panel in range(pieces(block.count, PANEL)):
        done = panel * PANEL
        if screen.job.status:
            return
        rank_panel(search, block, screen.in_order + done, block.count - done, 0,
                   <int>search.packed.centres.count, False, &ranking)
        memcpy(labels + block.first + done, ranking.label, min(PANEL, block.count - done) * sizeof(int32_t))


cdef struct Labelling:
    const Search* search
    int32_t* labels
    Measurement* measurement  # NULL for labels alone


cdef void label_task(void* context, Py_ssize_t index, int thread) noexcept nogil:
    cdef Labelling* work = <Labelling*>context
    cdef Block block = open_block(work.search.packed.screen, index, thread)
    label_block(work.search, &block, work.labels)
    if work.measurement != NULL and work.measurement.job.status == OK:
        measure_task(work.measurement, index, thread)


cdef void run_labelling(Search* search, int32_t* labels, Measurement* measurement) noexcept nogil:
    cdef const Screen* screen = search.packed.screen
    cdef const Matrix* data = &screen.rows.data
    cdef Labelling work = Labelling(search, labels, measurement)
    pack(&search.packed)
    run_tasks(screen.job, label_task, &work, screen.rows.blocks,
              data.count * screen_cycles(data, search.packed.centres.count) + stored_values(data))


cdef void label_rows(Search* search, int32_t* labels) noexcept nogil:
    """Labels all the screen's rows, by the centres as they stand."""
    run_labelling(search, labels, NULL)


cdef double label_and_measure(Search* search, int32_t* labels, double* distances) noexcept nogil:
    """Likewise, and then as `measure`, while each block is still in the cache."""
    cdef const Screen* screen = search.packed.screen
    cdef Measurement measurement = open_measurement(screen.job, screen.rows, search.packed.centres, labels, distances)
    run_labelling(search, labels, &measurement)
    return close_measurement(&measurement)
