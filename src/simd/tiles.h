/* The register tiles: one table of functions for each instruction set.
 *
 * Tiles do arithmetic on buffers that the caller owns. docs/exactness.md derives their error bounds.
 */
#ifndef KMEANS_C_TILES_H
#define KMEANS_C_TILES_H

#include <stddef.h>
#include <stdint.h>

enum {
    PANEL = 32,         /* rows that one call screens, one bit of a mask each */
    FEW_COLUMNS = 8,    /* shorter rows do not fill a vector of float64 */
    MANY_COLUMNS = 128, /* from which a row keeps the CPU busy by itself */
    GROUP = 8,          /* short rows that are read together */
    ROWS_AHEAD = 4,     /* sparse rows that are asked for before they are read */
    OVERREAD = 16,      /* words that a tile may read past the end of a narrow row */
};

typedef enum {
    FLOAT64, FLOAT32, FLOAT16, INT8, UINT8, INT16, UINT16, INT32, UINT32, INT64, UINT64
} ValueType;

/* Where offsets are measured from, and in what unit. */
typedef struct {
    double *origins;       /* repeated for each row of a run */
    float *single_origins; /* the same values, if offsets of the rows are taken in float32; else NULL */
    double scale;
} Frame;

/* What the 32-bit words of a narrow row hold. */
typedef enum {
    COORDINATES, /* float32 coordinates, for few columns */
    DIRECTIONS,  /* the row's direction as pairs of int16, beside its length */
    DOTS,        /* a sparse row's float32 dot product with each centre's direction, beside its squared length */
} NarrowKind;

/* Rows or centres, moved to an origin, scaled and narrowed. */
typedef struct {
    NarrowKind kind;
    ptrdiff_t columns;
    ptrdiff_t stride; /* in words */
    int32_t *words;
    float *lengths;
    int32_t *terms; /* DOTS only: how many values each row has */
    float unit;     /* DOTS only: if it is not 0, the length that every row counts as having */
} Narrow;

typedef struct {
    const void *values;
    const int32_t *columns;
    ptrdiff_t length;
} SparseRow;

/* How sparse rows are narrowed. */
typedef struct {
    int single; /* whether their values are float32, not float64; if so, `scale` must be a float32 too */
    double scale;
    ptrdiff_t longest; /* of the rows */
    ptrdiff_t ahead;   /* values, and valid columns, that may be read past the end of each row */
} Reading;

/* For each row of a panel: the best centre, and bounds on scaled squared distances. */
typedef struct {
    int32_t label[PANEL];
    float low[PANEL];  /* at most the distance to any centre */
    float high[PANEL]; /* at least the distance to `label` */
    float next[PANEL]; /* at most the distance to any other centre */
} Ranking;

/* A sum, and what rounding took from it. */
typedef struct {
    double sum, error;
} Compensated;

/* One cluster within one stripe of rows. Its sums start TALLY_BYTES further on, laid out as in `Totals`. */
typedef struct {
    Compensated weight;
    double size;                       /* of the terms now in the sums */
    double size_passed, weight_passed; /* of all that came and went, which bounds the drift */
    ptrdiff_t count;                   /* rows of positive weight */
    int touched;
} Tally;

enum { TALLY_BYTES = 64 };

/* A row of positive weight that leaves one tally and joins another. Either may be NULL. */
typedef struct {
    const void *values;
    double weight;
    Tally *source, *target;
} Change;

/* One cluster's compensated sums. Dense ones may come in several stripes. */
typedef struct {
    const double *sums;
    ptrdiff_t columns;
    ptrdiff_t errors_at; /* from a sum to its error: 1 for sparse rows, whose columns take two places each */
    ptrdiff_t stripes, stripe_stride;
    uint8_t *marks; /* sparse only: for each eight columns, 1 if their sums may not be zero */
} Totals;

/* The dot products of a mean and a centre, each with itself and with the other. */
typedef struct {
    double mean, both, centre;
} Products;

/* A centre goes to `shrink` times the point `overshoot` of the way past the totals over `mass`. */
typedef struct {
    double mass, overshoot, shrink;
    int single;           /* whether that is rounded to float32 */
    const double *origin; /* for `Shift`; NULL for zero */
} Aim;

/* Squared: the move of a centre, its distances from the mean, and the mean's from the origin. */
typedef struct {
    double moved, before, after, reach;
} Shift;

typedef struct {
    double least, least_positive, most;
    int finite;
} Range;

typedef struct {
    const char *name;
    int lanes;

    /* widen.h */
    void (*widen)(const void *values, ValueType type, ptrdiff_t count, double *out);

    /* exact.h: the same bits on every level */
    double (*squared_distance)(const double *row, const double *centre, ptrdiff_t columns);
    void (*own_squares)(const void *rows, ValueType type, const ptrdiff_t *picks, ptrdiff_t count, ptrdiff_t columns,
                        const double *centres, const int32_t *labels, double *out);
    double (*squared_norm)(const double *values, ptrdiff_t count);
    void (*to_unit)(const double *values, ptrdiff_t count, double *out);
    void (*singles_to_unit)(const float *values, ptrdiff_t count, double *out);
    void (*group_to_unit)(const double *const *rows, ptrdiff_t count, ptrdiff_t columns, double *out);

    /* sums.h and means.h: likewise */
    void (*move_rows)(const Change *changes, ptrdiff_t count, ValueType type, ptrdiff_t columns, ptrdiff_t errors_at);
    void (*move_sparse_row)(const Change *change, const int32_t *columns, ptrdiff_t length, ptrdiff_t marks_at);
    void (*mark_nonzeros)(const double *values, ptrdiff_t count, uint64_t *bits);
    ptrdiff_t (*sparse_norm)(double *values, ptrdiff_t count, const uint64_t *support, double factor, double norm[2]);
    void (*store_totals)(const Totals *totals, double *out);
    Products (*mean_products)(const Totals *totals, double unit, const double *centre, const uint64_t *support);
    Shift (*move_centre)(const Totals *totals, const Aim *aim, double *centre, uint64_t *support);

    /* narrow.h */
    void (*offset)(const void *values, ValueType type, ptrdiff_t count, const Frame *frame, float *out);
    void (*to_directions)(const float *offsets, ptrdiff_t count, const Narrow *out, ptrdiff_t first);
    float (*clamp_length)(double scaled);

    /* sparse.h */
    void (*narrow_dots)(const SparseRow *rows, ptrdiff_t count, const Reading *reading, const Narrow *centres,
                        int first, int k, const Narrow *out, ptrdiff_t slot);

    /* screen.h */
    uint32_t (*screen)(const Narrow *rows, const int32_t *ids, ptrdiff_t count,
                       const Narrow *centres, int first, int k, int32_t *panel, float *scores,
                       Ranking *out);
    void (*screen_pairs)(const Narrow *rows, const int32_t *ids, const Narrow *centres,
                         const int32_t *labels, ptrdiff_t count, float *low, float *high);

    /* scan.h */
    void (*list_contenders)(const float *scores, int first, int k, uint32_t undecided, Ranking *ranking,
                            int32_t *lists, int32_t *counts);
    void (*rank_scores)(const float *scores, int k, Ranking *ranking);
    void (*add_gains)(const float *scores, const int32_t *slots, int k, const float *limits, const float *weights,
                      float *gains, uint32_t *closer);
    void (*group_bounds)(const float *scores, int k, int group_size, const int32_t *labels,
                         const float *travel, float *table, ptrdiff_t stride);
    void (*ranking_bounds)(Ranking *ranking, float travel);
    void (*grow_bounds)(float *upper, const int32_t *labels, const float *moves, int k, ptrdiff_t count);
    void (*least_bounds)(const float *table, ptrdiff_t stride, const float *travel, int groups,
                         ptrdiff_t count, float *least);
    ptrdiff_t (*list_within)(const float *values, float offset, const float *limits,
                             ptrdiff_t count, int32_t *ids);
    ptrdiff_t (*list_changed)(const int32_t *before, const int32_t *after, ptrdiff_t count,
                              int32_t *ids);
    Range (*range_of)(const double *values, ptrdiff_t count);

    /* transform.h */
    void (*distance_table)(const double *rows, ptrdiff_t count, ptrdiff_t columns,
                           const double *centres, double *out, ptrdiff_t stride);
    void (*add_single_squares)(const float *rows, ptrdiff_t row_stride, ptrdiff_t columns, const float *centres,
                               double *out, ptrdiff_t stride);
    void (*sparse_dots)(const double *values, const int32_t *columns, ptrdiff_t count,
                        const double *centres, double *out);
    double (*add_both_ways)(const double *distances, ptrdiff_t count, const double *weights, double weight,
                            double *sums);
} Tiles;

/* Centres in one slab of the transposed float64 table that transform.h reads. */
enum { SLAB = 16 };

/* Margins that outweigh a few float32 roundings, and underflow. */
#define ROUND_UP (1.0f + 0x1p-21f)
#define ROUND_DOWN (1.0f - 0x1p-21f)
#define TINY 0x1p-76f

/* The dense reference distance for fewer than FEW_COLUMNS columns, which is too short to be worth a call. */
static inline double short_distance(const double *row, const double *centre, ptrdiff_t columns) {
    double sum = 0;
    for (ptrdiff_t c = 0; c < columns; c++) sum += (row[c] - centre[c]) * (row[c] - centre[c]);
    return sum;
}

/* Asks for every cache line of a range. Without the asm, GCC finds no effect and drops the loop. */
static inline __attribute__((always_inline)) void prefetch(const void *start, ptrdiff_t bytes) {
    for (uintptr_t line = (uintptr_t)start & ~(uintptr_t)63; line < (uintptr_t)start + bytes; line += 64) {
        __builtin_prefetch((const void *)line);
        __asm__ volatile("");
    }
}

/* The levels that this CPU can run, slowest first; NULL past the last. */
const Tiles *supported_tiles(int index);

#endif
