"""The table of centres, in float64, and the ways in and out of it."""
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy

from kmeans_c._core.job cimport OUT_OF_RANGE, Job, allocate, fail, free_since
from kmeans_c._core.limits cimport LARGEST_NORM
from kmeans_c._core.rows cimport Matrix, Row, Rows, open_rows, read_row, read_values
from kmeans_c._core.threads cimport run_tasks
from kmeans_c._core.tiles cimport FLOAT64, Compensated, pieces, tiles


cdef struct Transfer:
    Job* job
    Centres* centres
    Rows given
    void* out
    bint single


cdef void open_tables(Job* job, Centres* centres, Py_ssize_t count, const Matrix* like) noexcept nogil:
    centres.count = count
    centres.columns = like.columns
    centres.sparse = like.sparse
    centres.changed = <uint8_t*>allocate(job, count, 1)
    if like.sparse:
        centres.support_words = pieces(like.columns, 64)
        centres.support = <uint64_t*>allocate(job, count, centres.support_words * sizeof(uint64_t))
        centres.norms = <Compensated*>allocate(job, count, sizeof(Compensated))
        centres.nonzeros = <Py_ssize_t*>allocate(job, count, sizeof(Py_ssize_t))


cdef void open_centres(Job* job, Centres* centres, Py_ssize_t count, const Matrix* like) noexcept nogil:
    """Centres at the origin, for rows stored as `like` is."""
    centres.values = <double*>allocate(job, count, like.columns * sizeof(double))
    open_tables(job, centres, count, like)


cdef void view_centres(Job* job, Centres* centres, const Matrix* given, const Matrix* like) noexcept nogil:
    """Float64 centres are not copied, so any change to them is made in place."""
    if given.type == FLOAT64:
        centres.values = <double*>given.values
        open_tables(job, centres, given.count, like)
    else:
        open_centres(job, centres, given.count, like)
    load_centres(job, centres, given)


cdef void clear_centre(Centres* centres, Py_ssize_t j) noexcept nogil:
    cdef Walk walk = walk_centre(centres, j)
    cdef Py_ssize_t column
    while next_column(&walk, &column):
        centre_of(centres, j)[column] = 0


cdef void load_sparse(Centres* centres, Py_ssize_t j, const double* given) noexcept nogil:
    cdef double* centre = centre_of(centres, j)
    cdef Py_ssize_t column
    if centre != given:
        clear_centre(centres, j)
    tiles.mark_nonzeros(given, centres.columns, support_of(centres, j))
    cdef Walk walk = walk_centre(centres, j)
    while centre != given and next_column(&walk, &column):
        centre[column] = given[column]


cdef double norm_of(const Centres* centres, Py_ssize_t j) noexcept nogil:
    return centres.norms[j].sum if centres.sparse else tiles.squared_norm(centre_of(centres, j), centres.columns)


cdef void check_range(Job* job, const Centres* centres, Py_ssize_t j) noexcept nogil:
    if not norm_of(centres, j) <= LARGEST_NORM:
        fail(job, OUT_OF_RANGE)


cdef void load_task(void* context, Py_ssize_t j, int thread) noexcept nogil:
    cdef Transfer* transfer = <Transfer*>context
    cdef Centres* centres = transfer.centres
    cdef double* centre = centre_of(centres, j)
    cdef const double* given
    if centres.sparse:
        load_sparse(centres, j, read_row(&transfer.given, j, thread).values)
    else:
        given = read_values(&transfer.given, j * centres.columns, centres.columns, centre)
        if given != centre:
            memcpy(centre, given, centres.columns * sizeof(double))
    finish_centre(centres, j)
    check_range(transfer.job, centres, j)


cdef void load_centres(Job* job, Centres* centres, const Matrix* given) noexcept nogil:
    cdef void* mark = job.allocations
    cdef Transfer transfer
    transfer.job, transfer.centres = job, centres
    open_rows(job, &transfer.given, given)
    run_tasks(job, load_task, &transfer, centres.count, 0.5 * centres.count * centres.columns)
    free_since(job, mark)


cdef void store_task(void* context, Py_ssize_t j, int thread) noexcept nogil:
    cdef Transfer* transfer = <Transfer*>context
    cdef const double* centre = centre_of(transfer.centres, j)
    cdef Py_ssize_t column, columns = transfer.centres.columns
    if transfer.single:
        for column in range(columns):
            (<float*>transfer.out)[j * columns + column] = <float>centre[column]
    else:
        memcpy(<double*>transfer.out + j * columns, centre, columns * sizeof(double))


cdef void store_centres(Job* job, const Centres* centres, void* out, bint single) noexcept nogil:
    cdef Transfer transfer
    transfer.centres, transfer.out, transfer.single = <Centres*>centres, out, single
    run_tasks(job, store_task, &transfer, centres.count, 0.5 * centres.count * centres.columns)


cdef void place_centre(Centres* centres, Py_ssize_t j, Row row) noexcept nogil:
    """Puts a centre on a row."""
    cdef Py_ssize_t i
    if centres.sparse:
        clear_centre(centres, j)
        for i in range(row.length):
            centre_of(centres, j)[row.columns[i]] = row.values[i]
            support_column(centres, j, row.columns[i])
    else:
        memcpy(centre_of(centres, j), row.values, row.length * sizeof(double))
    finish_centre(centres, j)


cdef struct Placing:
    Centres* centres
    const Rows* rows
    const Py_ssize_t* chosen


cdef void place_task(void* context, Py_ssize_t j, int thread) noexcept nogil:
    cdef Placing* placing = <Placing*>context
    if placing.chosen[j] >= 0:
        place_centre(placing.centres, j, read_row(placing.rows, placing.chosen[j], thread))


cdef void place_centres(Job* job, Centres* centres, const Rows* rows, const Py_ssize_t* chosen) noexcept nogil:
    """Puts each centre on its chosen row, unless that is negative."""
    cdef Placing placing = Placing(centres, rows, chosen)
    run_tasks(job, place_task, &placing, centres.count, 0.5 * centres.count * centres.columns)


cdef void scale_centre(Centres* centres, Py_ssize_t j, double factor) noexcept nogil:
    """It also finishes the centre."""
    cdef double* centre = centre_of(centres, j)
    cdef Py_ssize_t column
    centres.changed[j] = True
    if centres.sparse:
        centres.nonzeros[j] = tiles.sparse_norm(
            centre, centres.columns, support_of(centres, j), factor, <double*>&centres.norms[j])
    elif factor != 1:
        for column in range(centres.columns):
            centre[column] *= factor


cdef void round_centre(Centres* centres, Py_ssize_t j) noexcept nogil:
    """To float32."""
    cdef Walk walk = walk_centre(centres, j)
    cdef Py_ssize_t column
    while next_column(&walk, &column):
        centre_of(centres, j)[column] = <float>centre_of(centres, j)[column]
    finish_centre(centres, j)


cdef void finish_centre(Centres* centres, Py_ssize_t j) noexcept nogil:
    """Must follow every change to a centre's values."""
    scale_centre(centres, j, 1)
