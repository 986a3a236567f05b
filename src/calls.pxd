from libc.stdint cimport int32_t, int64_t

from kmeans_c._core.rows cimport Matrix, dense_matrix
from kmeans_c._core.tiles cimport ValueType
from kmeans_c.cython_api cimport Options, Outcome


# Rows that have not been checked yet.
cdef struct Table:
    Matrix matrix
    int32_t index_size


cdef int most_cores  # by the process's quota

cdef int fill_options(Options* options, int64_t size) noexcept nogil
cdef int fit(Table table, int64_t k, const void* start, const Options* options, void* centres, int32_t* labels,
             Outcome* outcome) noexcept nogil
cdef int kmeans_plusplus(Table table, int64_t k, const Options* options, int64_t* chosen) noexcept nogil
cdef int nearest(Table table, int64_t k, const void* centres, const Options* options, int32_t* labels,
                 double* squares) noexcept nogil
cdef int step(Table table, int64_t k, const void* centres, const Options* options, double* sums,
              double* cluster_weights, int32_t* labels, double* inertia) noexcept nogil


cdef inline Table dense(const void* values, ValueType type, int64_t rows, int64_t columns,
                        const double* weights) noexcept nogil:
    cdef Table table = Table(dense_matrix(values, type, rows, columns), 0)
    table.matrix.weights = weights
    return table


cdef inline Table csr(Table table, const void* indices, const void* offsets, int32_t index_size,
                      int64_t stored) noexcept nogil:
    table.matrix.sparse, table.matrix.indices, table.matrix.offsets = True, indices, offsets
    table.index_size, table.matrix.wide_indices, table.matrix.stored = index_size, index_size == 8, stored
    return table
