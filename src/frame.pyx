"""The origin and the scale of the screens. Any give right bounds; these give tight ones."""
from libc.math cimport fabs, frexp, ldexp
from libc.string cimport memset

from kmeans_c._core.job cimport OK, Job, allocate
from kmeans_c._core.reference cimport dense_distance
from kmeans_c._core.rows cimport Row, Rows, read_row
from kmeans_c._core.tiles cimport FLOAT32, INT8, INT16, UINT8, UINT16, Frame, tiles


cdef enum:
    SAMPLE = 128
    TRIMS = 4

# For offsets in float32: no difference can then overflow, nor lose much if the process flushes subnormals to zero.
cdef double LARGEST_ORIGIN = 2.0 ** 100, LARGEST_SCALE = 2.0 ** 50


cdef double trimmed_spread(const Rows* rows, double* origin) noexcept nogil:
    """Sets the origin to the mean of a sample without its outliers, and returns the mean square about it.

    Sparse rows keep the origin at zero.
    """
    cdef Py_ssize_t count = min(SAMPLE, 1 + rows.data.count // 16), step = rows.data.count // count
    cdef Py_ssize_t i, c, _trim, kept = count
    cdef double squares[SAMPLE]
    cdef double spread = 0
    cdef bint keep[SAMPLE]
    cdef bint trimmed
    cdef Row row
    for i in range(count):
        keep[i] = True
    for _trim in range(TRIMS):
        if not rows.data.sparse:
            memset(origin, 0, rows.data.columns * sizeof(double))
            for i in range(count):
                if keep[i]:
                    row = read_row(rows, i * step, 0)
                    for c in range(row.length):
                        origin[c] += row.values[c]
            for c in range(rows.data.columns):
                origin[c] /= kept
        spread = 0
        for i in range(count):
            if keep[i]:
                row = read_row(rows, i * step, 0)
                squares[i] = (tiles.squared_norm(row.values, row.length) if rows.data.sparse
                              else dense_distance(row.values, origin, row.length))
                spread += squares[i] / kept
        trimmed = False
        for i in range(count):
            if keep[i] and squares[i] > 16 * spread:
                keep[i], trimmed = False, True
                kept -= 1
        if not trimmed:
            break
    return spread


cdef double choose_scale(const Rows* rows, double* origin) noexcept nogil:
    """It also sets the origin, for dense rows."""
    cdef double spread = trimmed_spread(rows, origin)
    cdef int exponent = 0
    if spread < 1e300:
        frexp(spread, &exponent)
    # A power of two scales without rounding. Its cap keeps float64 underflow within TINY.
    return ldexp(1, min(-exponent // 2, 400))


cdef bint is_float32_scale(double scale) noexcept nogil:
    return 1 / LARGEST_SCALE <= scale <= LARGEST_SCALE


cdef bint suits_float32(const Rows* rows, Frame frame) noexcept nogil:
    cdef Py_ssize_t c
    if rows.data.sparse or rows.data.cosine or rows.data.type not in (FLOAT32, INT8, UINT8, INT16, UINT16):
        return False
    for c in range(rows.data.columns):
        if not fabs(frame.origins[c]) < LARGEST_ORIGIN:
            return False
    return is_float32_scale(frame.scale)


cdef Frame choose_frame(Job* job, const Rows* rows) noexcept nogil:
    cdef Py_ssize_t i, columns = rows.data.columns, length = 0 if rows.data.sparse else rows.run * columns
    cdef Frame frame = Frame(<double*>allocate(job, length, sizeof(double)), NULL, 1)
    if job.status != OK:
        return frame
    frame.scale = choose_scale(rows, frame.origins)
    for i in range(columns, length):
        frame.origins[i] = frame.origins[i - columns]
    if suits_float32(rows, frame):
        frame.single_origins = <float*>allocate(job, length, sizeof(float))
    for i in range(length if frame.single_origins != NULL else 0):
        frame.single_origins[i] = <float>frame.origins[i]
        frame.origins[i] = frame.single_origins[i]
    return frame
