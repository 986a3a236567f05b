"""Entry point: the distance from every row to every centre; for unit rows, one minus the cosine."""
from libc.float cimport FLT_MAX
from libc.math cimport fabs, sqrt
from libc.string cimport memcpy

from kmeans_c._core.centres cimport Centres, Walk, centre_of, next_column, norm_of, view_centres, walk_centre
from kmeans_c._core.job cimport OUT_OF_RANGE, Job, Scratch, Status, allocate, allocate_scratch, fail, free_since, own
from kmeans_c._core.reference cimport LARGEST_SQUARE, check_scale, distance, least_share
from kmeans_c._core.rows cimport Matrix, Row, Rows, open_rows, read_row, read_run, stored_values
from kmeans_c._core.threads cimport limit_threads, run_tasks, stopped
from kmeans_c._core.tiles cimport PANEL, SLAB, pieces, tiles


cdef struct Table:
    Job* job
    Rows rows
    Centres centres
    double* slabs  # the centres, transposed SLAB at a time
    Py_ssize_t slab_count
    double* lengths  # of the centres, for unit rows
    Scratch values, distances
    void* out
    bint single


cdef inline double* slab_of(const Table* table, Py_ssize_t slab) noexcept nogil:
    return table.slabs + slab * SLAB * table.centres.columns


cdef void transpose_task(void* context, Py_ssize_t slab, int thread) noexcept nogil:
    cdef Table* table = <Table*>context
    cdef Py_ssize_t j, column
    cdef Walk walk
    for j in range(slab * SLAB, min((slab + 1) * SLAB, table.centres.count)):
        if table.rows.data.cosine:
            table.lengths[j] = sqrt(norm_of(&table.centres, j))
        walk = walk_centre(&table.centres, j)
        while next_column(&walk, &column):
            slab_of(table, slab)[column * SLAB + j % SLAB] = centre_of(&table.centres, j)[column]


cdef void dense_distances(Table* table, Py_ssize_t first, Py_ssize_t count, double* out, int thread) noexcept nogil:
    cdef Py_ssize_t slab, columns = table.centres.columns
    cdef double* room = <double*>own(table.values, thread)
    cdef const double* values = read_run(&table.rows, first, count, room)
    for slab in range(table.slab_count):
        if slab % 64 == 63 and stopped(table.job, thread):
            return
        tiles.distance_table(values, count, columns, slab_of(table, slab), out + slab * SLAB, table.slab_count * SLAB)


cdef void sparse_distances(Table* table, Py_ssize_t index, double* out, int thread) noexcept nogil:
    cdef Row row = read_row(&table.rows, index, thread)
    cdef double norms, squared, row_norm = tiles.squared_norm(row.values, row.length)
    cdef double share = least_share(row.length)
    cdef Py_ssize_t slab, j
    for slab in range(table.slab_count):
        tiles.sparse_dots(row.values, row.columns, row.length, slab_of(table, slab), out + slab * SLAB)
    for j in range(table.centres.count):
        norms = row_norm + (table.centres.norms[j].sum + table.centres.norms[j].error)
        squared = norms - 2 * out[j]
        out[j] = sqrt(squared if squared > share * norms else distance(&row, &table.centres, j))


cdef inline double one_minus_cosine(double gap, double length) noexcept nogil:
    """From a unit row's distance to a centre whose length is 1 only up to rounding."""
    cdef double radial = fabs(length - 1)
    return 0 if gap <= radial + 1e-15 else (gap - radial) * (gap + radial) / (2 * length)


cdef void store_row(Table* table, Py_ssize_t index, double* distances) noexcept nogil:
    cdef Py_ssize_t j, k = table.centres.count
    cdef float* single = <float*>table.out + index * k
    # The centres are in range, so one distance speaks for the row.
    cdef bint overflow = not distances[0] * distances[0] <= LARGEST_SQUARE
    for j in range(k if table.rows.data.cosine else 0):
        distances[j] = one_minus_cosine(distances[j], table.lengths[j])
    if table.single:
        for j in range(k):
            single[j] = <float>distances[j]
            overflow |= single[j] > FLT_MAX
    else:
        memcpy(<double*>table.out + index * k, distances, k * sizeof(double))
    if overflow:
        fail(table.job, OUT_OF_RANGE)


cdef void panel_task(void* context, Py_ssize_t panel, int thread) noexcept nogil:
    cdef Table* table = <Table*>context
    cdef double* distances = <double*>own(table.distances, thread)
    cdef Py_ssize_t i, first = panel * PANEL, count = min(PANEL, table.rows.data.count - first)
    cdef Py_ssize_t stride = table.slab_count * SLAB
    if not table.centres.sparse:
        dense_distances(table, first, count, distances, thread)
    for i in range(count):
        if table.centres.sparse:
            sparse_distances(table, first + i, distances + i * stride, thread)
        store_row(table, first + i, distances + i * stride)


cdef Status transform(Job* job, const Matrix* data, const Matrix* given, void* out, bint single) noexcept nogil:
    cdef void* mark = job.allocations
    cdef Table table
    table.job, table.out, table.single, table.slab_count = job, out, single, pieces(given.count, SLAB)
    cdef double cycles = (stored_values(data) + 20.0 * data.count) * table.slab_count * 2 * SLAB / tiles.lanes
    limit_threads(job, cycles + stored_values(given))
    open_rows(job, &table.rows, data)
    view_centres(job, &table.centres, given, data)
    check_scale(job, &table.rows, &table.centres)
    table.slabs = <double*>allocate(job, table.slab_count, SLAB * data.columns * sizeof(double))
    table.lengths = <double*>allocate(job, given.count, sizeof(double))
    table.distances = allocate_scratch(job, min(PANEL, data.count) * table.slab_count * SLAB, sizeof(double))
    table.values = allocate_scratch(job, 0 if data.sparse else min(PANEL, data.count) * data.columns, sizeof(double))
    run_tasks(job, transpose_task, &table, table.slab_count, stored_values(given))
    run_tasks(job, panel_task, &table, pieces(data.count, PANEL), cycles)
    free_since(job, mark)
    return job.status
