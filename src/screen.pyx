"""Narrow rows: the frame that they are measured in, and the copy that a fit keeps of them."""
from libc.math cimport frexp, ldexp
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from kmeans_c._core.job cimport OK, Job, allocate, allocate_scratch, own
from kmeans_c._core.reference cimport dense_distance
from kmeans_c._core.rows cimport RUN_VALUES, Matrix, Row, Rows, block_size, offset_of, prefetch_row, read_row
from kmeans_c._core.rows cimport read_run, read_values, rows_ahead, stored_values
from kmeans_c._core.tiles cimport COORDINATES, DIRECTIONS, FEW_COLUMNS, OVERREAD, Narrow, padded, pieces, prefetch
from kmeans_c._core.tiles cimport tiles


cdef enum:
    SAMPLE = 128
    TRIMS = 4


cdef double trimmed_spread(Screen* screen) noexcept nogil:
    """Sets the origin to the mean of a sample without its outliers, and returns the mean square about it.

    Any origin and scale give right bounds; these give tight ones. Sparse rows keep the origin at zero.
    """
    cdef const Rows* rows = screen.rows
    cdef Py_ssize_t count = min(SAMPLE, 1 + rows.data.count // 16), step = rows.data.count // count
    cdef Py_ssize_t i, c, _trim, kept
    cdef double squares[SAMPLE]
    cdef double spread = 0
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
        # The stored values are narrowed as one long column.
        return Narrow(COORDINATES, 1, 1, NULL, NULL, NULL)
    if columns < FEW_COLUMNS:
        return Narrow(COORDINATES, columns, columns, NULL, NULL, NULL)
    # Long rows start on a cache line, where the padding costs little.
    return Narrow(DIRECTIONS, columns, padded(words, OVERREAD) if words > 128 else words, NULL, NULL, NULL)


cdef inline Py_ssize_t words_before(const Screen* screen, Py_ssize_t block) noexcept nogil:
    cdef const Matrix* data = &screen.rows.data
    cdef Py_ssize_t first = min(block * screen.rows.block_rows, data.count)
    return offset_of(data, first) if data.sparse else first * screen.copy.stride


cdef void point_screen(Screen* screen, const Rows* rows, double copy_bytes) noexcept nogil:
    """Turns an open screen to as many other rows, in the same frame."""
    cdef Job* job = screen.job
    cdef Py_ssize_t i, block, block_words = 0
    screen.rows = rows
    screen.copy = narrow_form(rows)
    cdef Py_ssize_t block_lengths = rows.block_rows if screen.copy.kind == DIRECTIONS else 0
    cdef Py_ssize_t stored_size = rows.value_size + (4 if rows.data.sparse else 0)
    # Whatever the cap, the copy takes at most half the data's size, and a quarter of the 64 spare bytes a row.
    copy_bytes = min(copy_bytes, stored_values(&rows.data) * stored_size / 2 + 16.0 * rows.data.count)
    screen.copied_blocks = 0
    for block in range(rows.blocks):
        if 4.0 * (words_before(screen, block + 1) + (block + 1) * block_lengths) < copy_bytes:
            screen.copied_blocks = block + 1
        else:
            block_words = max(block_words, words_before(screen, block + 1) - words_before(screen, block))
    screen.in_order = <int32_t*>allocate(job, rows.block_rows, sizeof(int32_t))
    screen.copy.words = <int32_t*>allocate(job, words_before(screen, screen.copied_blocks), sizeof(int32_t))
    screen.copy.lengths = <float*>allocate(job, screen.copied_blocks * block_lengths, sizeof(float))
    screen.copied = <uint8_t*>allocate(job, screen.copied_blocks, 1)
    screen.words = allocate_scratch(job, block_words, sizeof(int32_t))
    screen.lengths = allocate_scratch(job, block_lengths, sizeof(float))
    for i in range(rows.block_rows if job.status == OK else 0):
        screen.in_order[i] = <int32_t>i


cdef void open_screen(Job* job, Screen* screen, const Rows* rows, double copy_bytes) noexcept nogil:
    """Prepares to screen the rows, keeping a narrow copy of as many as fit in `copy_bytes`."""
    screen.job = job
    screen.origins = <double*>allocate(
        job, RUN_VALUES if rows.data.sparse else rows.run * rows.data.columns, sizeof(double))
    point_screen(screen, rows, copy_bytes)
    if job.status == OK:
        choose_frame(screen)


cdef Block open_block(const Screen* screen, Py_ssize_t index, int thread) noexcept nogil:
    cdef const Rows* rows = screen.rows
    cdef Block block = Block(index, index * rows.block_rows, block_size(rows, index), thread, False, screen.copy)
    if index < screen.copied_blocks:
        block.narrow.words += words_before(screen, index)
        block.narrow.lengths += block.first if block.narrow.kind == DIRECTIONS else 0
        block.whole = screen.copied[index]
    else:
        block.narrow.words = <int32_t*>own(screen.words, thread)
        block.narrow.lengths = <float*>own(screen.lengths, thread)
    return block


cdef void narrow_dense(const Screen* screen, Block* block, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
    cdef const Rows* rows = screen.rows
    cdef Py_ssize_t i, count, row_size = rows.data.columns * rows.value_size
    cdef const double* values
    while first < end:
        count = min(rows.run, end - first)
        values = read_run(rows, block.first + first, count, <double*>own(rows.values, block.thread))
        if rows.data.picks == NULL:
            prefetch(<const char*>rows.data.values + (block.first + first + count) * row_size,
                     min(count, end - first - count) * row_size)
        elif rows.data.columns >= FEW_COLUMNS:
            for i in range(first + count, min(first + 2 * count, end)):
                prefetch_row(rows, block.first + i)
        tiles.narrow(values, count, screen.origins, screen.scale, &block.narrow, first)
        first += count


cdef void narrow_sparse(const Screen* screen, Block* block, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
    cdef const Rows* rows = screen.rows
    cdef Py_ssize_t i, count, done, base = offset_of(&rows.data, block.first)
    cdef Py_ssize_t at = offset_of(&rows.data, block.first + first), last = offset_of(&rows.data, block.first + end)
    cdef Row row
    if rows.data.cosine or rows.data.picks != NULL:
        for i in range(block.first + first, block.first + end):
            prefetch_row(rows, min(i + 2, rows.data.count - 1))
            row, done = read_row(rows, i, block.thread), 0
            while done < row.length:
                count = min(RUN_VALUES, row.length - done)
                tiles.narrow(row.values + done, count, screen.origins, screen.scale, &block.narrow, at - base)
                done += count
                at += count
    while at < last:
        count = min(RUN_VALUES, last - at)
        tiles.narrow(read_values(rows, at, count, <double*>own(rows.values, block.thread)), count, screen.origins,
                     screen.scale, &block.narrow, at - base)
        at += count


cdef inline void narrow_range(const Screen* screen, Block* block, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
    """Narrows the rows with ids from `first` to `end`, a run at a time."""
    if screen.rows.data.sparse:
        narrow_sparse(screen, block, first, end)
    else:
        narrow_dense(screen, block, first, end)


cdef void narrow_rows(const Screen* screen, Block* block, const int32_t* ids, Py_ssize_t count) noexcept nogil:
    """Makes sure that the rows named are narrowed, which they must be before they are screened."""
    cdef Py_ssize_t i, ahead
    if block.whole:
        return
    if 2 * count < block.count:
        ahead = rows_ahead(screen.rows)
        for i in range(count):
            prefetch_row(screen.rows, block.first + ids[min(i + ahead, count - 1)])
            narrow_range(screen, block, ids[i], ids[i] + 1)
        return
    narrow_range(screen, block, 0, block.count)
    block.whole = True
    if block.index < screen.copied_blocks:
        screen.copied[block.index] = True


cdef double screen_cycles(const Matrix* data, Py_ssize_t k) noexcept nogil:
    """The rough cost of screening one row against k centres."""
    cdef double length = stored_values(data) / data.count
    if data.sparse:
        return 40 + (2 * length + 4) * pieces(k, tiles.lanes)
    if length < FEW_COLUMNS:
        return (40 + k * (length / 2 + 1.5)) / tiles.lanes
    return (60 + length + k * (length / 4 + 2.5)) / tiles.lanes
