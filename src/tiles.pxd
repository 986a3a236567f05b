from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t


cdef extern from "tiles.h" nogil:
    enum:
        PANEL
        FEW_COLUMNS
        MANY_COLUMNS
        GROUP
        ROWS_AHEAD
        OVERREAD
        SLAB
        TALLY_BYTES

    const float ROUND_UP, ROUND_DOWN, TINY

    ctypedef enum ValueType:
        FLOAT64, FLOAT32, FLOAT16, INT8, UINT8, INT16, UINT16, INT32, UINT32, INT64, UINT64

    ctypedef struct Frame:
        double* origins
        float* single_origins
        double scale

    ctypedef enum NarrowKind:
        COORDINATES, DIRECTIONS, DOTS

    ctypedef struct Narrow:
        NarrowKind kind
        ptrdiff_t columns, stride
        int32_t* words
        float* lengths
        int32_t* terms
        float unit

    ctypedef struct SparseRow:
        const void* values
        const int32_t* columns
        ptrdiff_t length

    ctypedef struct Reading:
        bint single
        double scale
        ptrdiff_t longest, ahead

    ctypedef struct Ranking:
        int32_t label[PANEL]
        float low[PANEL]
        float high[PANEL]
        float next[PANEL]

    ctypedef struct Compensated:
        double sum, error

    ctypedef struct Tally:
        Compensated weight
        double size, size_passed, weight_passed
        ptrdiff_t count
        bint touched

    ctypedef struct Change:
        const void* values
        double weight
        Tally* source
        Tally* target

    ctypedef struct Totals:
        const double* sums
        ptrdiff_t columns, errors_at, stripes, stripe_stride
        uint8_t* marks

    ctypedef struct Products:
        double mean, both, centre

    ctypedef struct Aim:
        double mass, overshoot, shrink
        bint single
        const double* origin

    ctypedef struct Shift:
        double moved, before, after, reach

    ctypedef struct Range:
        double least, least_positive, most
        bint finite

    ctypedef struct Tiles:
        const char* name
        int lanes
        void (*widen)(const void*, ValueType, ptrdiff_t, double*) noexcept nogil
        double (*squared_distance)(const double*, const double*, ptrdiff_t) noexcept nogil
        void (*own_squares)(const void*, ValueType, const Py_ssize_t*, ptrdiff_t, ptrdiff_t, const double*,
                            const int32_t*, double*) noexcept nogil
        double (*squared_norm)(const double*, ptrdiff_t) noexcept nogil
        void (*to_unit)(const double*, ptrdiff_t, double*) noexcept nogil
        void (*singles_to_unit)(const float*, ptrdiff_t, double*) noexcept nogil
        void (*group_to_unit)(const double**, ptrdiff_t, ptrdiff_t, double*) noexcept nogil
        void (*move_rows)(const Change*, ptrdiff_t, ValueType, ptrdiff_t, ptrdiff_t) noexcept nogil
        void (*move_sparse_row)(const Change*, const int32_t*, ptrdiff_t, ptrdiff_t) noexcept nogil
        void (*mark_nonzeros)(const double*, ptrdiff_t, uint64_t*) noexcept nogil
        ptrdiff_t (*sparse_norm)(double*, ptrdiff_t, const uint64_t*, double, double*) noexcept nogil
        void (*store_totals)(const Totals*, double*) noexcept nogil
        Products (*mean_products)(const Totals*, double, const double*, const uint64_t*) noexcept nogil
        Shift (*move_centre)(const Totals*, const Aim*, double*, uint64_t*) noexcept nogil
        void (*offset)(const void*, ValueType, ptrdiff_t, const Frame*, float*) noexcept nogil
        void (*to_directions)(const float*, ptrdiff_t, const Narrow*, ptrdiff_t) noexcept nogil
        float (*clamp_length)(double) noexcept nogil
        void (*narrow_dots)(const SparseRow*, ptrdiff_t, const Reading*, const Narrow*, int, int, const Narrow*,
                            ptrdiff_t) noexcept nogil
        uint32_t (*screen)(const Narrow*, const int32_t*, ptrdiff_t, const Narrow*, int, int, int32_t*,
                           float*, Ranking*) noexcept nogil
        void (*screen_pairs)(const Narrow*, const int32_t*, const Narrow*, const int32_t*, ptrdiff_t,
                             float*, float*) noexcept nogil
        void (*list_contenders)(const float*, int, int, uint32_t, Ranking*, int32_t*, int32_t*) noexcept nogil
        void (*rank_scores)(const float*, int, Ranking*) noexcept nogil
        void (*add_gains)(const float*, const int32_t*, int, const float*, const float*, float*,
                          uint32_t*) noexcept nogil
        void (*group_bounds)(const float*, int, int, const int32_t*, const float*, float*, ptrdiff_t) noexcept nogil
        void (*ranking_bounds)(Ranking*, float) noexcept nogil
        void (*grow_bounds)(float*, const int32_t*, const float*, int, ptrdiff_t) noexcept nogil
        void (*least_bounds)(const float*, ptrdiff_t, const float*, int, ptrdiff_t, float*) noexcept nogil
        ptrdiff_t (*list_within)(const float*, float, const float*, ptrdiff_t, int32_t*) noexcept nogil
        ptrdiff_t (*list_changed)(const int32_t*, const int32_t*, ptrdiff_t, int32_t*) noexcept nogil
        Range (*range_of)(const double*, ptrdiff_t) noexcept nogil
        void (*distance_table)(const double*, ptrdiff_t, ptrdiff_t, const double*, double*, ptrdiff_t) noexcept nogil
        void (*add_single_squares)(const float*, ptrdiff_t, ptrdiff_t, const float*, double*, ptrdiff_t) noexcept nogil
        void (*sparse_dots)(const double*, const int32_t*, ptrdiff_t, const double*, double*) noexcept nogil
        double (*add_both_ways)(const double*, ptrdiff_t, const double*, double, double*) noexcept nogil

    double short_distance(const double* row, const double* centre, ptrdiff_t columns)
    void prefetch(const void* start, ptrdiff_t bytes)
    const Tiles* supported_tiles(int index)


cdef extern from * nogil:
    int lowest_bit "__builtin_ctzll"(uint64_t bits)
    void prefetch_line "__builtin_prefetch"(const void* address)


cdef const Tiles* tiles


cdef inline Py_ssize_t pieces(Py_ssize_t count, Py_ssize_t size) noexcept nogil:
    return (count + size - 1) // size


cdef inline Py_ssize_t padded(Py_ssize_t count, Py_ssize_t size) noexcept nogil:
    return pieces(count, size) * size
