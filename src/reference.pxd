from libc.stdint cimport int32_t

from kmeans_c._core.centres cimport Centres, centre_of
from kmeans_c._core.job cimport Job
from kmeans_c._core.rows cimport Row, Rows
from kmeans_c._core.tiles cimport FEW_COLUMNS, short_distance, tiles

cdef double LARGEST_SQUARE


# A pass that adds up the inertia. NULL labels mean the first centre; `distances`, unless NULL, gets each row's square.
cdef struct Measurement:
    Job* job
    void* mark
    const Rows* rows
    const Centres* centres
    const int32_t* labels
    double* distances
    double* block_sums


cdef Measurement open_measurement(Job* job, const Rows* rows, const Centres* centres, const int32_t* labels,
                                  double* distances) noexcept nogil
cdef void measure_task(void* context, Py_ssize_t block, int thread) noexcept nogil
cdef double close_measurement(Measurement* work) noexcept nogil
cdef void check_scale(Job* job, const Rows* rows, const Centres* centres) noexcept nogil
cdef double sparse_distance(const Row* row, const Centres* centres, Py_ssize_t j) noexcept nogil
cdef bint sits_on(const Row* row, const Centres* centres, Py_ssize_t j) noexcept nogil
cdef void measure_rows(const Rows* rows, const Centres* centres, Py_ssize_t first, Py_ssize_t count,
                       const int32_t* labels, double* squares, int thread) noexcept nogil
cdef void measure_listed(const Rows* source, const Centres* centres, Py_ssize_t j, Py_ssize_t first, const int32_t* ids,
                         Py_ssize_t count, double* squares, int thread) noexcept nogil
cdef double measure(Job* job, const Rows* rows, const Centres* centres, const int32_t* labels,
                    double* distances) noexcept nogil


cdef inline double dense_distance(const double* row, const double* centre, Py_ssize_t columns) noexcept nogil:
    if columns < FEW_COLUMNS:
        return short_distance(row, centre, columns)
    return tiles.squared_distance(row, centre, columns)


cdef inline double distance(const Row* row, const Centres* centres, Py_ssize_t j) noexcept nogil:
    """The squared distance by which "nearest" is defined."""
    if centres.sparse:
        return sparse_distance(row, centres, j)
    return dense_distance(row.values, centre_of(centres, j), row.length)


cdef inline double least_share(Py_ssize_t length) noexcept nogil:
    """A square from a dot product is good to 1e-10 if it is this share of the two norms: each term rounds by 1e-16."""
    return 3e-6 * (length + 4)
