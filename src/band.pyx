"""A band of adjacent rows, laid out for its distances to many others; for unit rows, one minus the cosine."""
from libc.math cimport INFINITY, fabs, ilogb, ldexp, sqrt
from libc.stdint cimport int32_t
from libc.string cimport memset

from kmeans_c._core.centres cimport open_centres, place_centre
from kmeans_c._core.job cimport OK, Job, allocate, allocate_scratch, own
from kmeans_c._core.reference cimport least_share, sparse_distance
from kmeans_c._core.rows cimport Row, Rows, length_of, offset_of, prefetch_row, read_columns, read_row, read_run
from kmeans_c._core.rows cimport start_of
from kmeans_c._core.threads cimport stopped
from kmeans_c._core.tiles cimport FLOAT32, GROUP, SLAB, padded, pieces, tiles


cdef enum:
    DENSE_VALUES = 3 << 15  # so many stay in the second-level cache
    DENSE_ROWS = 512
    SPARSE_ROWS = 512
    SINGLE_COLUMNS = 64  # summed in float32 at a time, which leaves a distance good to 2e-6


cdef double choose_scale(Job* job, const Rows* rows) noexcept nogil:
    """For long rows that float32 holds exactly: a power of two with which no square overflows or vanishes. Else 0."""
    cdef double size, least = INFINITY, most = 0
    cdef Py_ssize_t i, c
    cdef Row row
    if rows.data.sparse or rows.data.cosine or rows.data.columns < SINGLE_COLUMNS // 2:
        return 0
    if job.status != OK or rows.value_size > 2 and rows.data.type != FLOAT32:
        return 0
    for i in range(rows.data.count):
        if i % 64 == 63 and stopped(job, 0):
            return 0
        row = read_row(rows, i, 0)
        for c in range(row.length):
            size = fabs(row.values[c])
            least, most = min(least, size if size else INFINITY), max(most, size)
    return ldexp(1, 57 - ilogb(most)) if 0 < most < ldexp(least, 90) else 0


cdef void open_band(Job* job, Band* band, const Rows* rows) noexcept nogil:
    cdef Py_ssize_t i, most = 0, count = rows.data.count, columns = rows.data.columns
    band.rows, band.first, band.count, band.scale = rows, 0, 0, choose_scale(job, rows)
    cdef Py_ssize_t packing = 2 if band.scale else 1
    band.width = SPARSE_ROWS if rows.data.sparse else max(1, min(DENSE_ROWS, packing * DENSE_VALUES // columns))
    band.width = padded(min(band.width, count), packing * SLAB)
    band.norms = <double*>allocate(job, band.width, sizeof(double))
    if not rows.data.sparse:
        band.slabs = <double*>allocate(job, band.width // packing, columns * sizeof(double))
        band.values = allocate_scratch(job, GROUP * columns, sizeof(double))
        band.singles = allocate_scratch(job, GROUP * columns if band.scale else 0, sizeof(float))
        return
    for i in range(pieces(count, band.width)):
        most = max(most, offset_of(&rows.data, min((i + 1) * band.width, count))
                   - offset_of(&rows.data, i * band.width))
    band.postings = <Posting*>allocate(job, most, sizeof(Posting))
    band.spans = <Span*>allocate(job, columns, sizeof(Span))
    open_centres(job, &band.pivots, job.threads, &rows.data)


cdef inline Row columns_of(const Band* band, Py_ssize_t slot) noexcept nogil:
    cdef Py_ssize_t length = length_of(&band.rows.data, band.first + slot)
    cdef int32_t* room = <int32_t*>own(band.rows.indices, 0)
    return Row(NULL, read_columns(band.rows, start_of(&band.rows.data, band.first + slot), length, room), length)


cdef void open_spans(Band* band) noexcept nogil:
    """Gives each column in use an empty span, with room after it. Until then, its end is minus its length."""
    cdef Py_ssize_t slot, c, length, listed = 0
    cdef Row row
    for slot in range(band.count):
        row = columns_of(band, slot)
        for c in range(row.length):
            band.spans[row.columns[c]].end -= 1
    for slot in range(band.count):
        row = columns_of(band, slot)
        for c in range(row.length):
            length = -band.spans[row.columns[c]].end
            if length > 0:
                band.spans[row.columns[c]] = Span(listed, listed)
                listed += length


cdef void load_band(Band* band, Py_ssize_t first) noexcept nogil:
    cdef bint sparse = band.rows.data.sparse
    cdef Py_ssize_t slot, c
    cdef Row row
    for slot in range(band.count if sparse else 0):
        row = columns_of(band, slot)
        for c in range(row.length):
            band.spans[row.columns[c]] = Span(0, 0)
    band.first, band.count = first, min(band.width, band.rows.data.count - first)
    if sparse:
        open_spans(band)
    for slot in range(band.count):
        row = read_row(band.rows, first + slot, 0)
        band.norms[slot] = tiles.squared_norm(row.values, row.length)
        for c in range(row.length):
            if sparse:
                band.postings[band.spans[row.columns[c]].end] = Posting(row.values[c], <int32_t>slot)
                band.spans[row.columns[c]].end += 1
            elif band.scale:
                (<float*>band.slabs)[(slot // (2 * SLAB) * row.length + c) * 2 * SLAB + slot % (2 * SLAB)] = <float>(
                    row.values[c] * band.scale)
            else:
                band.slabs[(slot // SLAB * row.length + c) * SLAB + slot % SLAB] = row.values[c]


cdef void halve_squares(const Band* band, double norm, double* squares) noexcept nogil:
    """Gives one minus the cosine, which is 1 if either row is all zeros, and 0 if they differ only by rounding."""
    cdef const double* norms = band.norms
    cdef Py_ssize_t j
    for j in range(band.count):
        squares[j] = 1 if norm * norms[j] == 0 else 0 if squares[j] < 1e-30 else squares[j] / 2


cdef inline void prefetch_share(const Band* band, Py_ssize_t first, Py_ssize_t part, Py_ssize_t parts) noexcept nogil:
    """Asks for the group after the one at `first`, a little at a time."""
    cdef Py_ssize_t i
    for i in range(GROUP * part // parts, GROUP * (part + 1) // parts):
        prefetch_row(band.rows, min(first + GROUP + i, band.rows.data.count - 1))


cdef void single_distances(Band* band, Py_ssize_t first, Py_ssize_t count, double* out, int thread) noexcept nogil:
    cdef Py_ssize_t slab, i, c, columns = band.rows.data.columns, slabs = pieces(band.count, 2 * SLAB)
    cdef const double* values = read_run(band.rows, first, count, <double*>own(band.values, thread))
    cdef float* singles = <float*>own(band.singles, thread)
    cdef double scale = band.scale, unit = 1 / scale
    for i in range(count * columns):
        singles[i] = <float>(values[i] * scale)
    memset(out, 0, GROUP * band.width * sizeof(double))
    for slab in range(slabs):
        prefetch_share(band, first, slab, slabs)
        for i in range(pieces(columns, SINGLE_COLUMNS)):
            c = i * SINGLE_COLUMNS
            tiles.add_single_squares(singles + c, columns, min(SINGLE_COLUMNS, columns - c),
                                     <float*>band.slabs + (slab * columns + c) * 2 * SLAB, out + slab * 2 * SLAB,
                                     band.width)
    for i in range(count * band.width):
        out[i] = sqrt(out[i]) * unit


cdef void dense_distances(Band* band, Py_ssize_t first, Py_ssize_t count, double* out, int thread) noexcept nogil:
    cdef Py_ssize_t slab, i, j, columns = band.rows.data.columns, slabs = pieces(band.count, SLAB)
    cdef const double* values = read_run(band.rows, first, count, <double*>own(band.values, thread))
    for slab in range(slabs):
        prefetch_share(band, first, slab, slabs)
        tiles.distance_table(values, count, columns, band.slabs + slab * SLAB * columns, out + slab * SLAB, band.width)
    for i in range(count if band.rows.data.cosine else 0):
        for j in range(i * band.width, i * band.width + band.count):
            out[j] *= out[j]
        halve_squares(band, tiles.squared_norm(values + i * columns, columns), out + i * band.width)


cdef void sparse_distances(Band* band, Py_ssize_t index, double* out, int thread) noexcept nogil:
    cdef Row other, row = read_row(band.rows, index, thread)
    cdef const Posting* postings = band.postings
    cdef const double* norms = band.norms
    cdef double value, norm = tiles.squared_norm(row.values, row.length), share = least_share(row.length)
    cdef Py_ssize_t c, p, j, count = band.count
    cdef bint placed = False
    memset(out, 0, count * sizeof(double))
    for c in range(row.length):
        value = row.values[c]
        for p in range(band.spans[row.columns[c]].start, band.spans[row.columns[c]].end):
            out[postings[p].slot] += value * postings[p].value
    for j in range(count):
        out[j] = norm + norms[j] - 2 * out[j]
        if out[j] < share * (norm + norms[j]) and band.first + j != index:
            if not placed:
                place_centre(&band.pivots, thread, row)
                placed = True
            other = read_row(band.rows, band.first + j, thread)
            out[j] = sparse_distance(&other, &band.pivots, thread)
    if band.rows.data.cosine:
        halve_squares(band, norm, out)
    else:
        for j in range(count):
            out[j] = sqrt(out[j])


cdef void band_distances(Band* band, Py_ssize_t first, Py_ssize_t count, double* out, int thread) noexcept nogil:
    """For up to GROUP rows: a row of `out` each."""
    cdef Py_ssize_t i
    if band.scale:
        single_distances(band, first, count, out, thread)
    elif not band.rows.data.sparse:
        dense_distances(band, first, count, out, thread)
    for i in range(count):
        if band.rows.data.sparse:
            prefetch_row(band.rows, min(first + i + 1, band.rows.data.count - 1))
            sparse_distances(band, first + i, out + i * band.width, thread)
        if 0 <= first + i - band.first < band.count:
            out[i * band.width + first + i - band.first] = 0
