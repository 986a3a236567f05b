from libc.stdint cimport uint8_t, uint64_t

from kmeans_c._core.job cimport Job
from kmeans_c._core.rows cimport Matrix, Row, Rows
from kmeans_c._core.tiles cimport Compensated, lowest_bit


cdef struct Centres:
    Py_ssize_t count, columns
    double* values
    uint8_t* changed  # since the screen last packed them
    bint sparse
    # The rest is kept for sparse rows only, so that no step costs k times the columns.
    uint64_t* support  # a bit for each value that may not be zero
    Py_ssize_t support_words
    Compensated* norms  # squared
    Py_ssize_t* nonzeros


# A pass over the columns that matter in one centre: all of them, or those in its support.
cdef struct Walk:
    const uint64_t* support
    uint64_t bits
    Py_ssize_t next, end


cdef double norm_of(const Centres* centres, Py_ssize_t j) noexcept nogil
cdef void check_range(Job* job, const Centres* centres, Py_ssize_t j) noexcept nogil
cdef void open_centres(Job* job, Centres* centres, Py_ssize_t count, const Matrix* like) noexcept nogil
cdef void view_centres(Job* job, Centres* centres, const Matrix* given, const Matrix* like) noexcept nogil
cdef void load_centres(Job* job, Centres* centres, const Matrix* given) noexcept nogil
cdef void store_centres(Job* job, const Centres* centres, void* out, bint single) noexcept nogil
cdef void place_centre(Centres* centres, Py_ssize_t j, Row row) noexcept nogil
cdef void place_centres(Job* job, Centres* centres, const Rows* rows, const Py_ssize_t* chosen) noexcept nogil
cdef void scale_centre(Centres* centres, Py_ssize_t j, double factor) noexcept nogil
cdef void round_centre(Centres* centres, Py_ssize_t j) noexcept nogil
cdef void finish_centre(Centres* centres, Py_ssize_t j) noexcept nogil


cdef inline double* centre_of(const Centres* centres, Py_ssize_t j) noexcept nogil:
    return centres.values + j * centres.columns


cdef inline uint64_t* support_of(const Centres* centres, Py_ssize_t j) noexcept nogil:
    return centres.support + j * centres.support_words if centres.sparse else NULL


cdef inline void support_column(Centres* centres, Py_ssize_t j, Py_ssize_t column) noexcept nogil:
    centres.support[j * centres.support_words + (column >> 6)] |= (<uint64_t>1) << (column & 63)


cdef inline Walk walk_centre(const Centres* centres, Py_ssize_t j) noexcept nogil:
    return Walk(support_of(centres, j), 0, 0, centres.support_words if centres.sparse else centres.columns)


cdef inline bint next_column(Walk* walk, Py_ssize_t* column) noexcept nogil:
    if walk.support == NULL:
        column[0] = walk.next
        walk.next += 1
        return walk.next <= walk.end
    while walk.bits == 0:
        if walk.next == walk.end:
            return False
        walk.bits = walk.support[walk.next]
        walk.next += 1
    column[0] = (walk.next - 1) * 64 + lowest_bit(walk.bits)
    walk.bits &= walk.bits - 1
    return True


cdef inline void add_exactly(double* total, double* error, double term) noexcept nogil:
    """Knuth's two-sum."""
    cdef double before = total[0], after = before + term, taken = after - before
    error[0] += (before - (after - taken)) + (term - taken)
    total[0] = after
