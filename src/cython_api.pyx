"""The functions that other Cython code links to: each gives its arguments' types to `calls`. See cython_api.pxd."""
from libc.stdint cimport int32_t, int64_t

from kmeans_c._core cimport calls
from kmeans_c._core.calls cimport Table, csr, dense
from kmeans_c._core.tiles cimport FLOAT32, FLOAT64

from kmeans_c._threads import cgroup_cores

calls.most_cores = cgroup_cores()


cdef int api_version() noexcept nogil:
    return 1


cdef const char* status_text(int status) noexcept nogil:
    if status == OK:
        return "No error."
    if status == INTERRUPTED:
        return "The interrupt function ended the call."
    if status == NO_MEMORY:
        return "There is not enough memory for this many rows, columns and clusters."
    if status == OUT_OF_RANGE:
        return "A row or a centre has NaN, infinity, or values so large that squared distances overflow."
    if status == UNDERFLOW:
        return "The rows differ by so little that squared distances underflow. Please rescale them."
    if status == BAD_POINTER:
        return "A pointer is NULL where it is needed, or is not aligned for its type."
    if status == BAD_SHAPE:
        return "There must be at least one row, and from 1 to 2**26 columns, or to 2**31 - 1 for CSR."
    if status == BAD_CLUSTERS:
        return "k must be from 1 to 2**30 and, for a fit or a seeding, at most the number of rows."
    if status == BAD_INDICES:
        return "The CSR indices or offsets are out of range, or index_size is not 4 or 8."
    if status == REPEATED_INDICES:
        return "A CSR row names a column twice. Sum the duplicates first."
    if status == BAD_WEIGHTS:
        return "Weights must be finite and at least 0. A fit or a seeding needs one above 0."
    if status == BAD_OPTIONS:
        return "An option is out of range, or the options are not from default_options, or are of a newer kmeans-c."
    return "This is not a status of kmeans-c."


cdef int default_options(Options* options, int64_t size) noexcept nogil:
    return calls.fill_options(options, size)


cdef int fit_dense_f32(const float* values, int64_t rows, int64_t columns, const double* weights, int64_t k,
                       const float* start, const Options* options, float* centres, int32_t* labels,
                       Outcome* outcome) noexcept nogil:
    return calls.fit(dense(values, FLOAT32, rows, columns, weights), k, start, options, centres, labels, outcome)


cdef int fit_dense_f64(const double* values, int64_t rows, int64_t columns, const double* weights, int64_t k,
                       const double* start, const Options* options, double* centres, int32_t* labels,
                       Outcome* outcome) noexcept nogil:
    return calls.fit(dense(values, FLOAT64, rows, columns, weights), k, start, options, centres, labels, outcome)


cdef int fit_csr_f32(const float* values, const void* indices, const void* offsets, int32_t index_size, int64_t stored,
                     int64_t rows, int64_t columns, const double* weights, int64_t k, const float* start,
                     const Options* options, float* centres, int32_t* labels, Outcome* outcome) noexcept nogil:
    cdef Table table = csr(dense(values, FLOAT32, rows, columns, weights), indices, offsets, index_size, stored)
    return calls.fit(table, k, start, options, centres, labels, outcome)


cdef int fit_csr_f64(const double* values, const void* indices, const void* offsets, int32_t index_size, int64_t stored,
                     int64_t rows, int64_t columns, const double* weights, int64_t k, const double* start,
                     const Options* options, double* centres, int32_t* labels, Outcome* outcome) noexcept nogil:
    cdef Table table = csr(dense(values, FLOAT64, rows, columns, weights), indices, offsets, index_size, stored)
    return calls.fit(table, k, start, options, centres, labels, outcome)


cdef int kmeans_plusplus_dense_f32(const float* values, int64_t rows, int64_t columns, const double* weights, int64_t k,
                                   const Options* options, int64_t* chosen) noexcept nogil:
    return calls.kmeans_plusplus(dense(values, FLOAT32, rows, columns, weights), k, options, chosen)


cdef int kmeans_plusplus_dense_f64(const double* values, int64_t rows, int64_t columns, const double* weights,
                                   int64_t k, const Options* options, int64_t* chosen) noexcept nogil:
    return calls.kmeans_plusplus(dense(values, FLOAT64, rows, columns, weights), k, options, chosen)


cdef int kmeans_plusplus_csr_f32(const float* values, const void* indices, const void* offsets, int32_t index_size,
                                 int64_t stored, int64_t rows, int64_t columns, const double* weights, int64_t k,
                                 const Options* options, int64_t* chosen) noexcept nogil:
    cdef Table table = csr(dense(values, FLOAT32, rows, columns, weights), indices, offsets, index_size, stored)
    return calls.kmeans_plusplus(table, k, options, chosen)


cdef int kmeans_plusplus_csr_f64(const double* values, const void* indices, const void* offsets, int32_t index_size,
                                 int64_t stored, int64_t rows, int64_t columns, const double* weights, int64_t k,
                                 const Options* options, int64_t* chosen) noexcept nogil:
    cdef Table table = csr(dense(values, FLOAT64, rows, columns, weights), indices, offsets, index_size, stored)
    return calls.kmeans_plusplus(table, k, options, chosen)


cdef int nearest_dense_f32(const float* values, int64_t rows, int64_t columns, int64_t k, const float* centres,
                           const Options* options, int32_t* labels, double* squares) noexcept nogil:
    return calls.nearest(dense(values, FLOAT32, rows, columns, NULL), k, centres, options, labels, squares)


cdef int nearest_dense_f64(const double* values, int64_t rows, int64_t columns, int64_t k, const double* centres,
                           const Options* options, int32_t* labels, double* squares) noexcept nogil:
    return calls.nearest(dense(values, FLOAT64, rows, columns, NULL), k, centres, options, labels, squares)


cdef int nearest_csr_f32(const float* values, const void* indices, const void* offsets, int32_t index_size,
                         int64_t stored, int64_t rows, int64_t columns, int64_t k, const float* centres,
                         const Options* options, int32_t* labels, double* squares) noexcept nogil:
    cdef Table table = csr(dense(values, FLOAT32, rows, columns, NULL), indices, offsets, index_size, stored)
    return calls.nearest(table, k, centres, options, labels, squares)


cdef int nearest_csr_f64(const double* values, const void* indices, const void* offsets, int32_t index_size,
                         int64_t stored, int64_t rows, int64_t columns, int64_t k, const double* centres,
                         const Options* options, int32_t* labels, double* squares) noexcept nogil:
    cdef Table table = csr(dense(values, FLOAT64, rows, columns, NULL), indices, offsets, index_size, stored)
    return calls.nearest(table, k, centres, options, labels, squares)


cdef int step_dense_f32(const float* values, int64_t rows, int64_t columns, const double* weights, int64_t k,
                        const float* centres, const Options* options, double* sums, double* cluster_weights,
                        int32_t* labels, double* inertia) noexcept nogil:
    return calls.step(dense(values, FLOAT32, rows, columns, weights), k, centres, options, sums, cluster_weights,
                      labels, inertia)


cdef int step_dense_f64(const double* values, int64_t rows, int64_t columns, const double* weights, int64_t k,
                        const double* centres, const Options* options, double* sums, double* cluster_weights,
                        int32_t* labels, double* inertia) noexcept nogil:
    return calls.step(dense(values, FLOAT64, rows, columns, weights), k, centres, options, sums, cluster_weights,
                      labels, inertia)


cdef int step_csr_f32(const float* values, const void* indices, const void* offsets, int32_t index_size, int64_t stored,
                      int64_t rows, int64_t columns, const double* weights, int64_t k, const float* centres,
                      const Options* options, double* sums, double* cluster_weights, int32_t* labels,
                      double* inertia) noexcept nogil:
    cdef Table table = csr(dense(values, FLOAT32, rows, columns, weights), indices, offsets, index_size, stored)
    return calls.step(table, k, centres, options, sums, cluster_weights, labels, inertia)


cdef int step_csr_f64(const double* values, const void* indices, const void* offsets, int32_t index_size,
                      int64_t stored, int64_t rows, int64_t columns, const double* weights, int64_t k,
                      const double* centres, const Options* options, double* sums, double* cluster_weights,
                      int32_t* labels, double* inertia) noexcept nogil:
    cdef Table table = csr(dense(values, FLOAT64, rows, columns, weights), indices, offsets, index_size, stored)
    return calls.step(table, k, centres, options, sums, cluster_weights, labels, inertia)
