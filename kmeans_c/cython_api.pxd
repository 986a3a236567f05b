# The k-means of kmeans-c, for other Cython code. Names, values and signatures here never change: releases only add.
#
# Dense rows are C-ordered. CSR has SciPy's three arrays: `stored` values and indices, and rows + 1 offsets, where
# `index_size` is the bytes of an index or offset, 4 or 8. Centres are k by columns, C-ordered, in the rows' width.
# `weights` may be NULL for all ones, and `options` for the defaults. Every function may be called without the GIL, from
# any thread. After a failure, the outputs hold nothing of use.
from libc.stdint cimport int32_t, int64_t, uint64_t


cdef enum:
    OK = 0
    INTERRUPTED = 1
    NO_MEMORY = 2
    OUT_OF_RANGE = 3
    UNDERFLOW = 4
    BAD_POINTER = 5
    BAD_SHAPE = 6
    BAD_CLUSTERS = 7
    BAD_INDICES = 8
    REPEATED_INDICES = 9
    BAD_WEIGHTS = 10
    BAD_OPTIONS = 11

    INIT_KMEANS_PLUSPLUS = 0
    INIT_RANDOM = 1

    REFINE_AUTO = 0
    REFINE_NONE = 1
    REFINE_THOROUGH = 2

    ALGORITHM_AUTO = 0
    ALGORITHM_LLOYD = 1
    ALGORITHM_ELKAN = 2


# Fill it with `default_options`, and then change what you need. The names are those of KMeans, where it has them.
cdef struct Options:
    int64_t size  # of the struct that the caller was compiled with
    uint64_t seed  # as an integer random_state
    int64_t n_init  # 0 is "auto"
    int64_t max_iter
    double tol
    int32_t init  # unless a start is given
    int32_t refine
    int32_t algorithm
    int32_t threads  # 0 is every core allowed, or one inside an OpenMP parallel region
    int64_t n_local_trials  # for kmeans_plusplus; 0 is the default
    int64_t copy_bytes  # the cap on the narrow copy of dense rows
    int64_t bounds_bytes  # the cap on the table of bounds
    # Unless NULL, it is called on the calling thread about ten times a second. Anything but 0 ends the call.
    int (*interrupt)(void* context) noexcept nogil
    void* context


cdef struct Outcome:
    double inertia
    int64_t n_iter
    int32_t converged
    int32_t used  # clusters that have a row: fewer than k if there are too few distinct rows


cdef int api_version() noexcept nogil
cdef const char* status_text(int status) noexcept nogil
# Call it as default_options(&options, sizeof(options)).
cdef int default_options(Options* options, int64_t size) noexcept nogil

# A whole fit. `start` is NULL or k centres, and may be `centres`. `labels` and `outcome` may be NULL.
cdef int fit_dense_f32(const float* values, int64_t rows, int64_t columns, const double* weights, int64_t k,
                       const float* start, const Options* options, float* centres, int32_t* labels,
                       Outcome* outcome) noexcept nogil
cdef int fit_dense_f64(const double* values, int64_t rows, int64_t columns, const double* weights, int64_t k,
                       const double* start, const Options* options, double* centres, int32_t* labels,
                       Outcome* outcome) noexcept nogil
cdef int fit_csr_f32(const float* values, const void* indices, const void* offsets, int32_t index_size, int64_t stored,
                     int64_t rows, int64_t columns, const double* weights, int64_t k, const float* start,
                     const Options* options, float* centres, int32_t* labels, Outcome* outcome) noexcept nogil
cdef int fit_csr_f64(const double* values, const void* indices, const void* offsets, int32_t index_size, int64_t stored,
                     int64_t rows, int64_t columns, const double* weights, int64_t k, const double* start,
                     const Options* options, double* centres, int32_t* labels, Outcome* outcome) noexcept nogil

# Greedy k-means++. `chosen` gets the indices of k rows.
cdef int kmeans_plusplus_dense_f32(const float* values, int64_t rows, int64_t columns, const double* weights, int64_t k,
                                   const Options* options, int64_t* chosen) noexcept nogil
cdef int kmeans_plusplus_dense_f64(const double* values, int64_t rows, int64_t columns, const double* weights,
                                   int64_t k, const Options* options, int64_t* chosen) noexcept nogil
cdef int kmeans_plusplus_csr_f32(const float* values, const void* indices, const void* offsets, int32_t index_size,
                                 int64_t stored, int64_t rows, int64_t columns, const double* weights, int64_t k,
                                 const Options* options, int64_t* chosen) noexcept nogil
cdef int kmeans_plusplus_csr_f64(const double* values, const void* indices, const void* offsets, int32_t index_size,
                                 int64_t stored, int64_t rows, int64_t columns, const double* weights, int64_t k,
                                 const Options* options, int64_t* chosen) noexcept nogil

# Each row's nearest centre. `squares`, unless NULL, gets the squared distance to it.
cdef int nearest_dense_f32(const float* values, int64_t rows, int64_t columns, int64_t k, const float* centres,
                           const Options* options, int32_t* labels, double* squares) noexcept nogil
cdef int nearest_dense_f64(const double* values, int64_t rows, int64_t columns, int64_t k, const double* centres,
                           const Options* options, int32_t* labels, double* squares) noexcept nogil
cdef int nearest_csr_f32(const float* values, const void* indices, const void* offsets, int32_t index_size,
                         int64_t stored, int64_t rows, int64_t columns, int64_t k, const float* centres,
                         const Options* options, int32_t* labels, double* squares) noexcept nogil
cdef int nearest_csr_f64(const double* values, const void* indices, const void* offsets, int32_t index_size,
                         int64_t stored, int64_t rows, int64_t columns, int64_t k, const double* centres,
                         const Options* options, int32_t* labels, double* squares) noexcept nogil

# One Lloyd step. For each centre, `sums` gets the weighted sum of the rows nearest to it, k by columns, and
# `cluster_weights` their weight. `labels` and `inertia`, which are for the centres as given, may be NULL.
cdef int step_dense_f32(const float* values, int64_t rows, int64_t columns, const double* weights, int64_t k,
                        const float* centres, const Options* options, double* sums, double* cluster_weights,
                        int32_t* labels, double* inertia) noexcept nogil
cdef int step_dense_f64(const double* values, int64_t rows, int64_t columns, const double* weights, int64_t k,
                        const double* centres, const Options* options, double* sums, double* cluster_weights,
                        int32_t* labels, double* inertia) noexcept nogil
cdef int step_csr_f32(const float* values, const void* indices, const void* offsets, int32_t index_size, int64_t stored,
                      int64_t rows, int64_t columns, const double* weights, int64_t k, const float* centres,
                      const Options* options, double* sums, double* cluster_weights, int32_t* labels,
                      double* inertia) noexcept nogil
cdef int step_csr_f64(const double* values, const void* indices, const void* offsets, int32_t index_size,
                      int64_t stored, int64_t rows, int64_t columns, const double* weights, int64_t k,
                      const double* centres, const Options* options, double* sums, double* cluster_weights,
                      int32_t* labels, double* inertia) noexcept nogil
