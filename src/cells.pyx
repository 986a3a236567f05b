"""A small table that stands for many rows: the weighted means of cells, each of the rows nearest to one drawn row.

For clusters that are made of whole cells, the rows' inertia is that of the cells plus a constant.
"""
from libc.string cimport memcpy

from kmeans_c._core.centres cimport Centres, open_centres, place_centre
from kmeans_c._core.job cimport OK, Job, allocate, free_since
from kmeans_c._core.lloyd cimport Iteration, open_iteration, relabel
from kmeans_c._core.means cimport move_to_means
from kmeans_c._core.rows cimport Matrix, Rows, dense_matrix, open_rows, read_row
from kmeans_c._core.screen cimport Screen
from kmeans_c._core.sums cimport apply_moves
from kmeans_c._core.tiles cimport FLOAT64


cdef Matrix condense(const Screen* screen, const Matrix* sample, Py_ssize_t count) noexcept nogil:
    """The screen's rows in `count` cells, about rows spread evenly through `sample`. An empty cell has no weight."""
    cdef Job* job = screen.job
    cdef Centres means
    cdef Rows drawn
    cdef Iteration iteration
    cdef Py_ssize_t j
    open_centres(job, &means, count, &screen.rows.data)
    cdef double* masses = <double*>allocate(job, count, sizeof(double))
    cdef void* mark = job.allocations
    open_rows(job, &drawn, sample)
    open_iteration(&iteration, screen, &means, False, 0, 0)
    if job.status == OK:
        for j in range(count):
            place_centre(&means, j, read_row(&drawn, j * sample.count // count, 0))
        relabel(&iteration, NULL)
        apply_moves(&iteration.sums)
        move_to_means(&iteration.sums)
        memcpy(masses, iteration.sums.masses, count * sizeof(double))
    free_since(job, mark)
    cdef Matrix cells = dense_matrix(means.values, FLOAT64, count, means.columns)
    cells.weights, cells.cosine = masses, sample.cosine
    return cells
