from libc.stdint cimport int32_t, uint8_t

from kmeans_c._core.centres cimport Centres, add_exactly
from kmeans_c._core.job cimport Job
from kmeans_c._core.rows cimport Rows
from kmeans_c._core.tiles cimport TALLY_BYTES, Tally, Totals


cdef struct Move:
    int32_t id, source, target


cdef struct Sums:
    Job* job
    const Rows* rows
    Centres* centres
    bint single  # whether centres are rounded to float32
    Py_ssize_t stripes, shares, rounds, round
    char* tallies
    Py_ssize_t tally_bytes, errors_at, marks_at
    int32_t* counted  # each row's cluster, once the listed moves are applied
    Move* moves  # listed at the start of each block
    Py_ssize_t* move_counts
    double* shifts  # for each centre: its last move, squared
    # The rest serves refinement.
    const double* origin  # NULL for zero
    double overshoot  # how far past its mean a centre goes, as a share of the way there
    double* masses  # for each centre: its rows' weight or, for unit rows, the length of their weighted sum
    double* gains  # for each centre: what moving to its mean took off the inertia, in the last update
    double* lags  # and what its overshoot put back on
    double* pulls  # for each centre: what its mean takes off its rows' error about the origin, up to a constant


cdef void open_sums(Job* job, Sums* sums, const Rows* rows, Centres* centres, bint single) noexcept nogil
cdef void list_moves(Sums* sums, Py_ssize_t block, const int32_t* labels) noexcept nogil
cdef Py_ssize_t count_moves(const Sums* sums) noexcept nogil
cdef void apply_moves(Sums* sums) noexcept nogil
cdef void add_up(Sums* sums, const int32_t* labels) noexcept nogil
cdef void move_row(Sums* sums, Py_ssize_t index, Py_ssize_t target) noexcept nogil
cdef void undo_drift(Sums* sums) noexcept nogil


cdef inline Tally* tally_of(const Sums* sums, Py_ssize_t stripe, Py_ssize_t j) noexcept nogil:
    return <Tally*>(sums.tallies + (stripe * sums.centres.count + j) * sums.tally_bytes)


cdef inline Totals totals_of(const Sums* sums, Py_ssize_t j) noexcept nogil:
    cdef const Tally* tally = tally_of(sums, 0, j)
    cdef uint8_t* marks = NULL
    if sums.centres.sparse:
        marks = <uint8_t*>tally + sums.marks_at
    return Totals(<const double*>(<const char*>tally + TALLY_BYTES), sums.centres.columns, sums.errors_at, sums.stripes,
                  sums.centres.count * sums.tally_bytes // sizeof(double), marks)


cdef inline Tally merged_tally(const Sums* sums, Py_ssize_t j) noexcept nogil:
    cdef Tally total = tally_of(sums, 0, j)[0]
    cdef const Tally* part
    cdef Py_ssize_t stripe
    for stripe in range(1, sums.stripes):
        part = tally_of(sums, stripe, j)
        total.count += part.count
        total.touched |= part.touched
        add_exactly(&total.weight.sum, &total.weight.error, part.weight.sum)
        total.weight.error += part.weight.error
        total.size += part.size
        total.size_passed += part.size_passed
        total.weight_passed += part.weight_passed
    return total
