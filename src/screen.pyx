"""Narrow rows, and the copy that a fit keeps of dense ones."""
from libc.stdint cimport int32_t, uint8_t

from kmeans_c._core.frame cimport choose_frame, choose_scale, is_float32_scale
from kmeans_c._core.job cimport OK, Job, allocate, allocate_scratch, own
from kmeans_c._core.rows cimport Matrix, Rows, block_size, prefetch_row, prefetch_run, read_run, rows_ahead, start_of
from kmeans_c._core.rows cimport stored_at, stored_values
from kmeans_c._core.tiles cimport COORDINATES, DIRECTIONS, DOTS, FEW_COLUMNS, FLOAT32, FLOAT64, OVERREAD, Narrow, padded
from kmeans_c._core.tiles cimport GROUP, pieces, tiles


cdef enum:
    BATCH_VALUES = 2048  # whose offsets stay in the first-level cache
    DIRECT_COLUMNS = 20  # the margins of coordinates are derived for so many
    DIRECT_VALUES = 256  # of the centres


cdef Narrow narrow_form(const Rows* rows, bint direct) noexcept nogil:
    cdef Py_ssize_t columns = rows.data.columns, words = pieces(columns, 2)
    if rows.data.sparse:
        return Narrow(DOTS, 0, 0, NULL, NULL, NULL, 0)
    if columns < FEW_COLUMNS or direct:
        return Narrow(COORDINATES, columns, columns, NULL, NULL, NULL, 0)
    # Long rows start on a cache line, where the padding costs little.
    return Narrow(DIRECTIONS, columns, padded(words, OVERREAD) if words > 128 else words, NULL, NULL, NULL, 0)


cdef inline Py_ssize_t words_before(const Screen* screen, Py_ssize_t block) noexcept nogil:
    return min(block * screen.rows.block_rows, screen.rows.data.count) * screen.copy.stride


cdef void point_screen(Screen* screen, const Rows* rows, double copy_bytes) noexcept nogil:
    """Turns an open screen to as many other rows, in the same frame and form."""
    cdef Job* job = screen.job
    cdef Py_ssize_t i, block, block_words = 0
    screen.rows = rows
    cdef Py_ssize_t block_lengths = rows.block_rows if screen.copy.kind == DIRECTIONS else 0
    # Whatever the cap, the copy takes at most half the data's size, and a quarter of the 64 spare bytes a row.
    copy_bytes = min(copy_bytes, max((rows.mean_length * rows.value_size / 2 + 16) * rows.data.count, SMALL_COPY))
    screen.copied_blocks = 0
    for block in range(0 if rows.data.sparse else rows.blocks):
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


cdef void choose_reading(Screen* screen, Rows stored) noexcept nogil:
    """The tiles read sparse rows as they are stored, even where those count as being of unit length."""
    screen.stored_scale = screen.frame.scale
    if stored.data.cosine and screen.job.status == OK:
        stored.data.cosine = False
        screen.stored_scale = choose_scale(&stored, NULL)
    screen.in_place = (stored.data.type == FLOAT64
                       or stored.data.type == FLOAT32 and is_float32_scale(screen.stored_scale))


cdef void open_in_form(Job* job, Screen* screen, const Rows* rows, Narrow form, double copy_bytes) noexcept nogil:
    screen.job, screen.frame, screen.copy = job, choose_frame(job, rows), form
    if rows.data.sparse:
        choose_reading(screen, rows[0])
    else:
        screen.in_place = screen.frame.single_origins != NULL or rows.data.type == FLOAT64 and not rows.data.cosine
    # The root of one row's length would keep the CPU waiting.
    screen.batch = max(rows.run, min(GROUP, BATCH_VALUES // rows.data.columns))
    screen.offsets = allocate_scratch(job, 0 if rows.data.sparse else screen.batch * rows.data.columns, sizeof(float))
    point_screen(screen, rows, copy_bytes)


cdef void open_screen(Job* job, Screen* screen, const Rows* rows, double copy_bytes) noexcept nogil:
    """Prepares to screen the rows, keeping a narrow copy of as many as fit in `copy_bytes`."""
    open_in_form(job, screen, rows, narrow_form(rows, False), copy_bytes)


cdef void open_passing_screen(Job* job, Screen* screen, const Rows* rows, Py_ssize_t k) noexcept nogil:
    """For rows that meet k centres once. Few centres would not repay the making of directions."""
    cdef bint direct = rows.data.columns <= DIRECT_COLUMNS and rows.data.columns * k <= DIRECT_VALUES
    open_in_form(job, screen, rows, narrow_form(rows, direct), 0)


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


cdef inline float* offsets_for(const Screen* screen, const Narrow* out, Py_ssize_t first, int thread) noexcept nogil:
    if out.kind == DIRECTIONS:
        return <float*>own(screen.offsets, thread)
    return <float*>out.words + first * out.stride


cdef void narrow_centre(const Screen* screen, const double* centre, const Narrow* out, Py_ssize_t slot,
                        int thread) noexcept nogil:
    cdef float* offsets = offsets_for(screen, out, slot, thread)
    tiles.offset(centre, FLOAT64, out.columns, &screen.frame, offsets)
    if out.kind == DIRECTIONS:
        tiles.to_directions(offsets, 1, out, slot)


cdef void offset_run(const Screen* screen, Py_ssize_t first, Py_ssize_t count, float* out, int thread) noexcept nogil:
    cdef const Rows* rows = screen.rows
    cdef Py_ssize_t i, columns = rows.data.columns
    if screen.in_place and rows.data.picks == NULL:
        tiles.offset(stored_at(rows, first * columns), rows.data.type, count * columns, &screen.frame, out)
    elif screen.in_place and columns >= FEW_COLUMNS:
        for i in range(count):
            tiles.offset(stored_at(rows, start_of(&rows.data, first + i)), rows.data.type, columns, &screen.frame,
                         out + i * columns)
    else:
        tiles.offset(read_run(rows, first, count, <double*>own(rows.values, thread)), FLOAT64, count * columns,
                     &screen.frame, out)


cdef void narrow_dense(const Screen* screen, Block* block, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
    cdef const Rows* rows = screen.rows
    cdef Py_ssize_t count, done, last
    cdef float* offsets
    while first < end:
        done, last = first, min(first + screen.batch, end)
        offsets = offsets_for(screen, &block.narrow, first, block.thread)
        while done < last:
            count = min(rows.run, last - done)
            prefetch_run(rows, block.first + done + count, min(count, end - done - count))
            offset_run(screen, block.first + done, count, offsets + (done - first) * rows.data.columns, block.thread)
            done += count
        if block.narrow.kind == DIRECTIONS:
            tiles.to_directions(offsets, last - first, &block.narrow, first)
        first = last


cdef void narrow_rows(const Screen* screen, Block* block, const int32_t* ids, Py_ssize_t count) noexcept nogil:
    """Makes sure that the rows named are narrowed, which dense ones must be before they are screened."""
    cdef Py_ssize_t i, ahead
    if block.whole or block.narrow.kind == DOTS:
        return
    if 2 * count < block.count:
        ahead = rows_ahead(screen.rows)
        for i in range(count):
            prefetch_row(screen.rows, block.first + ids[min(i + ahead, count - 1)])
            narrow_dense(screen, block, ids[i], ids[i] + 1)
        return
    narrow_dense(screen, block, 0, block.count)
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
