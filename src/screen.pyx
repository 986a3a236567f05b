"""Narrow forms of rows and centres, and the fast bounds on distances that the tiles get from them."""
from libc.math cimport frexp, ldexp, sqrt
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from kmeans_c._core.centres cimport Centres, Walk, centre_of, drop_column, next_column, walk_centre
from kmeans_c._core.job cimport OK, Job, allocate, allocate_scratch, own
from kmeans_c._core.reference cimport dense_distance
from kmeans_c._core.rows cimport Matrix, Row, Rows, block_size, prefetch_row, read_row, read_run, stored_values
from kmeans_c._core.threads cimport run_tasks
from kmeans_c._core.tiles cimport COORDINATES, COSINES, DIRECTIONS, FEW_COLUMNS, OVERREAD, PANEL
from kmeans_c._core.tiles cimport Narrow, Ranking, padded, pieces, tiles


cdef enum:
    SAMPLE = 128
    TRIMS = 4
    PACK_WORDS = 16  # words of support, so 1,024 columns, that one task transposes


cdef double trimmed_spread(Screen* screen) noexcept nogil:
    """Sets the origin to the mean of a sample without its outliers, and returns the mean square about it.

    Any origin and scale give right bounds; these give tight ones. Sparse rows keep the origin at zero.
    """
    cdef const Rows* rows = screen.rows
    cdef Py_ssize_t count = min(SAMPLE, 1 + rows.data.count // 16), step = rows.data.count // count
    cdef Py_ssize_t i, c, _trim, kept
    cdef double squares[SAMPLE]
    cdef double spread = 0, limit = 0
    cdef bint keep[SAMPLE]
    cdef bint trimmed
    cdef Row row
    for i in range(count):
        keep[i] = True
    kept = count
    for _trim in range(TRIMS):
        if not rows.data.sparse:
            memset(screen.origins, 0, rows.data.columns * sizeof(double))
            for i in range(count):
                if keep[i]:
                    row = read_row(rows, i * step, 0)
                    for c in range(row.length):
                        screen.origins[c] += row.values[c]
            for c in range(rows.data.columns):
                screen.origins[c] /= kept
        spread = 0
        for i in range(count):
            if keep[i]:
                row = read_row(rows, i * step, 0)
                squares[i] = (tiles.squared_norm(row.values, row.length) if rows.data.sparse
                              else dense_distance(row.values, screen.origins, row.length))
                spread += squares[i] / kept
        trimmed = False
        for i in range(count):
            if keep[i] and squares[i] > 16 * spread:
                keep[i], trimmed = False, True
                kept -= 1
        if not trimmed:
            break
    return spread


cdef void choose_frame(Screen* screen) noexcept nogil:
    cdef Py_ssize_t i, columns = screen.rows.data.columns
    cdef int exponent = 0
    cdef double spread = trimmed_spread(screen)
    if spread < 1e300:
        frexp(spread, &exponent)
    # A power of two scales without rounding. Its cap keeps float64 underflow within TINY.
    screen.scale = ldexp(1, min(-exponent // 2, 400))
    if not screen.rows.data.sparse:
        for i in range(columns, screen.rows.run * columns):
            screen.origins[i] = screen.origins[i - columns]


cdef Narrow narrow_form(const Rows* rows) noexcept nogil:
    cdef Py_ssize_t columns = rows.data.columns, words = pieces(columns, 2)
    if rows.data.sparse:
        return Narrow(COSINES, columns, 0, NULL, NULL, NULL)
    if columns < FEW_COLUMNS:
        return Narrow(COORDINATES, columns, columns, NULL, NULL, NULL)
    # Long rows start on a cache line, where the padding costs little.
    return Narrow(DIRECTIONS, columns, padded(words, OVERREAD) if words > 128 else words, NULL, NULL, NULL)


cdef void open_screen(Job* job, Screen* screen, const Rows* rows, double copy_bytes) noexcept nogil:
    """Prepares to screen the rows, keeping a narrow copy of as many as fit in `copy_bytes`."""
    cdef Py_ssize_t i, copied_rows
    screen.job, screen.rows = job, rows
    screen.copy = narrow_form(rows)
    screen.copied_blocks = 0
    screen.in_order = <int32_t*>allocate(job, rows.block_rows, sizeof(int32_t))
    if not rows.data.sparse:
        copy_bytes = min(copy_bytes, stored_values(&rows.data) * rows.value_size / 2 + 24.0 * rows.data.count)
        copied_rows = <Py_ssize_t>(copy_bytes / (screen.copy.stride * sizeof(int32_t) + sizeof(float)))
        screen.copied_blocks = rows.blocks if copied_rows >= rows.data.count else copied_rows // rows.block_rows
        copied_rows = min(screen.copied_blocks * rows.block_rows, rows.data.count)
        screen.origins = <double*>allocate(job, rows.run * rows.data.columns, sizeof(double))
        screen.copy.words = <int32_t*>allocate(job, copied_rows, screen.copy.stride * sizeof(int32_t))
        screen.copy.lengths = <float*>allocate(job, copied_rows, sizeof(float))
        screen.copied = <uint8_t*>allocate(job, screen.copied_blocks, 1)
        if screen.copied_blocks < rows.blocks:
            screen.words = allocate_scratch(job, rows.block_rows * screen.copy.stride, sizeof(int32_t))
            screen.lengths = allocate_scratch(job, rows.block_rows, sizeof(float))
    if job.status == OK:
        for i in range(rows.block_rows):
            screen.in_order[i] = <int32_t>i
        choose_frame(screen)


cdef Block open_block(const Screen* screen, Py_ssize_t index, int thread) noexcept nogil:
    cdef const Rows* rows = screen.rows
    cdef Block block = Block(index, index * rows.block_rows, block_size(rows, index), thread, True, screen.copy)
    if index < screen.copied_blocks:
        block.narrow.words += block.first * block.narrow.stride
        block.narrow.lengths += block.first
        block.whole = screen.copied[index]
    elif not rows.data.sparse:
        block.narrow.words = <int32_t*>own(screen.words, thread)
        block.narrow.lengths = <float*>own(screen.lengths, thread)
        block.whole = False
    return block


cdef inline void narrow_run(const Screen* screen, Block* block, Py_ssize_t id, Py_ssize_t count) noexcept nogil:
    cdef const double* values = read_run(screen.rows, block.first + id, count, block.thread)
    tiles.narrow(values, count, screen.origins, screen.scale, &block.narrow, id)


cdef void narrow_rows(const Screen* screen, Block* block, const int32_t* ids, Py_ssize_t count) noexcept nogil:
    """Makes sure that the rows named are narrowed, which they must be before they are screened."""
    cdef Py_ssize_t i, run = screen.rows.run
    if block.whole:
        return
    if 2 * count < block.count:
        for i in range(count):
            prefetch_row(screen.rows, block.first + ids[min(i + 4, count - 1)])
            narrow_run(screen, block, ids[i], 1)
        return
    for i in range(pieces(block.count, run)):
        narrow_run(screen, block, i * run, min(run, block.count - i * run))
    block.whole = True
    if block.index < screen.copied_blocks:
        screen.copied[block.index] = True


cdef void open_packed(Packed* packed, const Screen* screen, Centres* centres) noexcept nogil:
    cdef Job* job = screen.job
    cdef Py_ssize_t k = centres.count, runs = k, panel_words = screen.copy.stride
    packed.screen, packed.centres, packed.narrow = screen, centres, screen.copy
    if centres.sparse:
        # Transposed. A run of under a vector is read along with those after it.
        packed.narrow.stride = padded(k, 16 if k > 8 else 8 if k > 4 else 4)
        runs, panel_words = centres.columns, padded(k, OVERREAD)
        packed.inverses = <double*>allocate(job, k, sizeof(double))
        packed.cosines = allocate_scratch(job, PANEL * (panel_words + 2), sizeof(float))
    elif packed.narrow.kind == DIRECTIONS:
        packed.narrow.stride = padded(packed.narrow.stride, OVERREAD)
    packed.narrow.words = <int32_t*>allocate(job, runs, packed.narrow.stride * sizeof(int32_t))
    packed.narrow.lengths = <float*>allocate(job, k, sizeof(float))
    packed.panel = allocate_scratch(job, PANEL * padded(panel_words, 4), sizeof(int32_t))
    packed.scores = allocate_scratch(job, PANEL * k, sizeof(float))


cdef void pack_dense_task(void* context, Py_ssize_t j, int thread) noexcept nogil:
    cdef Packed* packed = <Packed*>context
    if packed.centres.changed[j]:
        tiles.narrow(centre_of(packed.centres, j), 1, packed.screen.origins, packed.screen.scale, &packed.narrow, j)


cdef void pack_sparse_task(void* context, Py_ssize_t piece, int thread) noexcept nogil:
    """Transposes one range of columns, so that no two threads write to one run."""
    cdef Packed* packed = <Packed*>context
    cdef Centres* centres = packed.centres
    cdef float* table = <float*>packed.narrow.words
    cdef Py_ssize_t j, column
    cdef double value
    cdef Walk walk
    for j in range(centres.count):
        if not centres.changed[j]:
            continue
        walk = walk_centre(centres, j)
        walk.next = piece * PACK_WORDS
        walk.end = min(walk.end, walk.next + PACK_WORDS)
        while next_column(&walk, &column):
            value = centre_of(centres, j)[column]
            table[column * packed.narrow.stride + j] = <float>(value * packed.inverses[j])
            if value == 0:
                drop_column(centres, j, column)


cdef void pack(Packed* packed) noexcept nogil:
    """Brings the narrow centres up to date."""
    cdef Centres* centres = packed.centres
    cdef Job* job = packed.screen.job
    cdef double cycles = 0
    cdef Py_ssize_t j
    if job.status != OK:
        return
    if centres.sparse:
        for j in range(centres.count):
            packed.narrow.lengths[j] = tiles.clamp_length(
                sqrt(centres.norms[j].sum + centres.norms[j].error), packed.screen.scale, &packed.inverses[j])
            cycles += centres.changed[j] * (10.0 * centres.nonzeros[j] + centres.support_words)
        run_tasks(job, pack_sparse_task, packed, pieces(centres.support_words, PACK_WORDS), cycles)
    else:
        run_tasks(job, pack_dense_task, packed, centres.count, centres.count * (20 + 0.5 * centres.columns))
    memset(centres.changed, 0, centres.count)


cdef uint32_t screen_panel(const Packed* packed, const Block* block, const int32_t* ids, Py_ssize_t count,
                           int first, int k, float* scores, Ranking* ranking) noexcept nogil:
    """Ranks centres first .. first + k for the first PANEL of `count` rows: see `screen` in simd/screen.h."""
    cdef int32_t* panel = <int32_t*>own(packed.panel, block.thread)
    if not packed.centres.sparse:
        return tiles.screen(&block.narrow, ids, count, &packed.narrow, first, k, panel, scores, ranking)

    cdef const Screen* screen = packed.screen
    cdef float* room = <float*>own(packed.cosines, block.thread)
    cdef Narrow cosines = Narrow(COSINES, 0, padded(k, OVERREAD), <int32_t*>room + 2 * PANEL, room, room + PANEL)
    cdef Py_ssize_t i
    cdef Row row
    count = min(count, PANEL)
    for i in range(count):
        row = read_row(screen.rows, block.first + ids[i], block.thread)
        tiles.sparse_cosines(row.values, row.columns, row.length, screen.scale, &packed.narrow, first, k, &cosines, i)
    return tiles.screen(&cosines, screen.in_order, count, &packed.narrow, first, k, panel, scores, ranking)


cdef double screen_cycles(const Matrix* data, Py_ssize_t k) noexcept nogil:
    """The rough cost of screening one row against k centres."""
    cdef double length = stored_values(data) / data.count
    if data.sparse:
        return 40 + (2 * length + 4) * pieces(k, tiles.lanes)
    if length < FEW_COLUMNS:
        return (40 + k * (length / 2 + 1.5)) / tiles.lanes
    return (60 + length + k * (length / 4 + 2.5)) / tiles.lanes
