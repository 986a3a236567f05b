"""Narrow centres, and the fast bounds that the tiles get from them and a panel of narrow rows."""
from libc.math cimport fabs, sqrt
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memset

from kmeans_c._core.centres cimport Centres, centre_of, check_range, support_of
from kmeans_c._core.grouping cimport order_by_closeness
from kmeans_c._core.job cimport OK, Job, allocate, allocate_scratch, own
from kmeans_c._core.rows cimport Matrix, Rows, read_columns, read_values, start_of, stored_offset
from kmeans_c._core.screen cimport Block, Screen, narrow_centre
from kmeans_c._core.threads cimport run_tasks
from kmeans_c._core.tiles cimport DIRECTIONS, DOTS, FLOAT32, OVERREAD, PANEL, ROWS_AHEAD, Narrow, Ranking, Reading
from kmeans_c._core.tiles cimport SparseRow, lowest_bit, padded, pieces, tiles


cdef enum:
    PACK_WORDS = 16  # words of support, so 1,024 columns, that one task transposes
    AHEAD = 24  # non-zeros: no more than a scratch's spare lines hold


cdef void open_packed(Packed* packed, const Screen* screen, Centres* centres) noexcept nogil:
    cdef Job* job = screen.job
    cdef Py_ssize_t k = centres.count, runs = k, panel_words = screen.copy.stride
    packed.screen, packed.centres, packed.narrow = screen, centres, screen.copy
    packed.order = NULL
    if centres.sparse:
        # Transposed, in runs that do not straddle cache lines.
        packed.narrow.stride = padded(k, 16 if k > 8 else 8 if k > 4 else 4 if k > 2 else 2)
        runs, panel_words = centres.columns, padded(k, OVERREAD)
        packed.inverses = <double*>allocate(job, k, sizeof(double))
        packed.dots = allocate_scratch(job, PANEL * (panel_words + 2), sizeof(float))
    elif packed.narrow.kind == DIRECTIONS:
        packed.narrow.stride = padded(packed.narrow.stride, OVERREAD)
    packed.narrow.words = <int32_t*>allocate(job, runs, packed.narrow.stride * sizeof(int32_t))
    packed.narrow.lengths = <float*>allocate(job, k, sizeof(float))
    packed.panel = allocate_scratch(job, PANEL * padded(panel_words, 4), sizeof(int32_t))
    packed.scores = allocate_scratch(job, PANEL * k, sizeof(float))
    if job.status == OK:
        memset(centres.changed, True, k)


cdef void group_close_centres(Packed* packed, Py_ssize_t group_size) noexcept nogil:
    """Gives adjacent slots to dense centres that lie close together. It must come before the first `pack`."""
    cdef Job* job = packed.screen.job
    cdef Py_ssize_t slot, k = packed.centres.count
    packed.order = <int32_t*>allocate(job, k, sizeof(int32_t))
    packed.slots = <int32_t*>allocate(job, k, sizeof(int32_t))
    order_by_closeness(job, packed.centres, group_size, packed.order)
    for slot in range(k if job.status == OK else 0):
        packed.slots[packed.order[slot]] = <int32_t>slot


cdef void pack_dense_task(void* context, Py_ssize_t j, int thread) noexcept nogil:
    cdef Packed* packed = <Packed*>context
    if packed.centres.changed[j]:
        check_range(packed.screen.job, packed.centres, j)
        narrow_centre(packed.screen, centre_of(packed.centres, j), &packed.narrow, slot_of(packed, <int32_t>j), thread)


cdef inline uint64_t pack_word(const double* values, uint64_t bits, double inverse, float* table,
                               Py_ssize_t stride) noexcept nogil:
    """Packs the values that have a bit, and returns the bits of those that are not zero."""
    cdef uint64_t kept = 0
    cdef Py_ssize_t at
    while bits:
        at = lowest_bit(bits)
        bits &= bits - 1
        table[at * stride] = <float>(values[at] * inverse)
        kept |= <uint64_t>(fabs(values[at]) > 0) << at
    return kept


cdef void pack_sparse_task(void* context, Py_ssize_t piece, int thread) noexcept nogil:
    """Transposes one range of columns, so that no two threads write to one run."""
    cdef Packed* packed = <Packed*>context
    cdef Centres centres = packed.centres[0]
    cdef Py_ssize_t j, word, end = min((piece + 1) * PACK_WORDS, centres.support_words), stride = packed.narrow.stride
    for j in range(centres.count):
        for word in range(piece * PACK_WORDS, end if centres.changed[j] else 0):
            support_of(&centres, j)[word] = pack_word(
                centre_of(&centres, j) + 64 * word, support_of(&centres, j)[word], packed.inverses[j],
                <float*>packed.narrow.words + 64 * word * stride + j, stride)


cdef void pack(Packed* packed) noexcept nogil:
    """Brings the narrow centres up to date."""
    cdef Centres* centres = packed.centres
    cdef Job* job = packed.screen.job
    cdef double length, cycles = 0
    cdef Py_ssize_t j
    if job.status != OK:
        return
    if centres.sparse:
        for j in range(centres.count):
            check_range(job, centres, j)
            length = sqrt(centres.norms[j].sum + centres.norms[j].error)
            packed.narrow.lengths[j] = tiles.clamp_length(length * packed.screen.frame.scale)
            packed.inverses[j] = 1 / length if packed.narrow.lengths[j] > 0 else 0
            cycles += centres.changed[j] * (10.0 * centres.nonzeros[j] + centres.support_words)
        run_tasks(job, pack_sparse_task, packed, pieces(centres.support_words, PACK_WORDS), cycles)
    else:
        run_tasks(job, pack_dense_task, packed, centres.count, centres.count * (20 + 0.5 * centres.columns))
    memset(centres.changed, 0, centres.count)


cdef inline Reading list_rows(const Screen* screen, Py_ssize_t first, const int32_t* ids, Py_ssize_t count,
                              SparseRow* panel) noexcept nogil:
    """Lists a panel of sparse rows as they are stored, and ROWS_AHEAD more."""
    cdef Matrix data = screen.rows.data
    cdef Py_ssize_t i, index, start, stop, end = 0, longest = 0, size = screen.rows.value_size
    for i in range(count, min(count, PANEL) + ROWS_AHEAD):
        panel[i] = SparseRow(NULL, NULL, 0)
    for i in range(min(count, PANEL + ROWS_AHEAD)):
        index = first + ids[i] if data.picks == NULL else data.picks[first + ids[i]]
        start, stop = stored_offset(&data, index), stored_offset(&data, index + 1)
        panel[i] = SparseRow(
            <const char*>data.values + start * size, <const int32_t*>data.indices + start, stop - start)
        longest, end = max(longest, stop - start), max(end, stop)
    # Converted columns are followed by zeros, or by those of other rows, so they are as safe to read past.
    return Reading(screen.in_place and data.type == FLOAT32, screen.stored_scale, longest,
                   min(AHEAD, data.stored - end))


cdef inline void take_dots(const Packed* packed, const Block* block, const int32_t* ids, Py_ssize_t count, int first,
                           int k, const Narrow* dots) noexcept nogil:
    cdef const Screen* screen = packed.screen
    cdef const Rows* rows = screen.rows
    cdef Py_ssize_t i, start, length, taken = 0, filled = 0
    cdef SparseRow panel[PANEL + ROWS_AHEAD]
    cdef Reading reading = list_rows(screen, block.first, ids, count, panel)
    count = min(count, PANEL)
    for i in range(count if rows.data.wide_indices or not screen.in_place else 0):
        start, length = start_of(&rows.data, block.first + ids[i]), panel[i].length
        if filled + length > rows.room:
            tiles.narrow_dots(panel + taken, i - taken, &reading, &packed.narrow, first, k, dots, taken)
            taken, filled = i, 0
        if not screen.in_place:
            panel[i].values = read_values(rows, start, length, <double*>own(rows.values, block.thread) + filled)
        if rows.data.wide_indices:
            panel[i].columns = read_columns(rows, start, length, <int32_t*>own(rows.indices, block.thread) + filled)
        filled += length
    tiles.narrow_dots(panel + taken, count - taken, &reading, &packed.narrow, first, k, dots, taken)


cdef uint32_t screen_panel(const Packed* packed, const Block* block, const int32_t* ids, Py_ssize_t count,
                           int first, int k, float* scores, Ranking* ranking) noexcept nogil:
    """Ranks slots first .. first + k for the first PANEL of `count` rows: see `screen` in simd/screen.h."""
    cdef int32_t* panel = <int32_t*>own(packed.panel, block.thread)
    if not packed.centres.sparse:
        return tiles.screen(&block.narrow, ids, count, &packed.narrow, first, k, panel, scores, ranking)

    cdef float* room = <float*>own(packed.dots, block.thread)
    cdef Narrow dots = Narrow(DOTS, 0, padded(k, OVERREAD), <int32_t*>room + 2 * PANEL, room, <int32_t*>room + PANEL,
                              <float>packed.screen.frame.scale if packed.screen.rows.data.cosine else 0)
    take_dots(packed, block, ids, count, first, k, &dots)
    count = min(count, PANEL)
    return tiles.screen(&dots, packed.screen.in_order, count, &packed.narrow, first, k, panel, scores, ranking)
