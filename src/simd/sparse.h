/* Sparse rows, narrowed as they are read, against the centres' directions. Those are stored transposed: one run of
 * k values for each column. */
#include "gather.h"
#include "narrow.h"

#define multiply_add_floats multiply_add

/* The CPU follows short rows, and the rest of a long one, by itself. */
INLINE void ask_for_row(SparseRow row, const int single) {
    if (row.length < 16) return;
    const ptrdiff_t count = row.length < 256 ? row.length : 256;
    prefetch(row.values, count * (single ? 4 : 8));
    prefetch(row.columns, count * 4);
}

INLINE double stored_value(SparseRow row, const int single, ptrdiff_t i) {
    return single ? ((const float *)row.values)[i] : ((const double *)row.values)[i];
}

/* Four of a row's values, scaled and rounded once. */
INLINE quad narrow_four(SparseRow row, const int single, ptrdiff_t i, double scale) {
    if (single) return load_quad((const float *)row.values + i) * (float)scale;
    return round_four((const double *)row.values + i, scale);
}

/* The last one to four values, with zeros after them. `at` gets their places, where a zero repeats the last. */
INLINE quad narrow_rest(SparseRow row, const int single, ptrdiff_t done, double scale, ptrdiff_t at[4]) {
    quad values = {0};
    UNROLLED for (int i = 0; i < 4; i++) {
        at[i] = done + i < row.length ? done + i : row.length - 1;
        values[i] = (float)(stored_value(row, single, at[i]) * scale);
    }
    return keep_first_of_quad(values, row.length - done);
}

INLINE float total_quad(quad v) { return (v[0] + v[2]) + (v[1] + v[3]); }

/* Stores `vectors` vectors of a row's dot products, and returns its squared length. Several chains of sums hide the
 * latency of the multiply-add where vectors are few. */
#define DEFINE_DOTS(vector, lanes)                                                                                \
    INLINE void add_four_##vector(SparseRow row, quad values, const ptrdiff_t at[4], const float *table,          \
                                  ptrdiff_t stride, vector sums[4][8], const int chains, const int vectors) {     \
        UNROLLED for (int i = 0; i < 4; i++) {                                                                    \
            const float *run = table + row.columns[at[i]] * stride;                                               \
            vector value = all_##vector(values[i]), *chain = sums[i % chains];                                    \
            UNROLLED for (int line = 0; line < vectors * lanes; line += 16)                                       \
                __builtin_prefetch(table + row.columns[at[i] + row.ahead] * stride + line);                       \
            UNROLLED for (int v = 0; v < vectors; v++)                                                            \
                chain[v] = multiply_add_##vector(value, load_##vector(run + v * lanes), chain[v]);                \
        }                                                                                                         \
    }                                                                                                             \
    INLINE float dots_in_##vector(SparseRow row, const int single, double scale, const float *table,              \
                                  ptrdiff_t stride, float *out, const int vectors) {                              \
        const int chains = vectors == 1 ? 4 : vectors <= 4 ? 2 : 1;                                               \
        vector sums[4][8] = {{{0}}};                                                                              \
        quad values, squares = {0};                                                                               \
        ptrdiff_t done = 0;                                                                                       \
        for (; done + 4 < row.length; done += 4) {                                                                \
            const ptrdiff_t at[4] = {done, done + 1, done + 2, done + 3};                                         \
            values = narrow_four(row, single, done, scale);                                                       \
            add_four_##vector(row, values, at, table, stride, sums, chains, vectors);                             \
            squares = multiply_add_quad(values, values, squares);                                                 \
        }                                                                                                         \
        if (row.length) {                                                                                         \
            ptrdiff_t at[4];                                                                                      \
            values = narrow_rest(row, single, done, scale, at);                                                   \
            add_four_##vector(row, values, at, table, stride, sums, chains, vectors);                             \
            squares = multiply_add_quad(values, values, squares);                                                 \
        }                                                                                                         \
        UNROLLED for (int v = 0; v < vectors; v++) {                                                              \
            UNROLLED for (int c = 1; c < chains; c++) sums[0][v] += sums[c][v];                                   \
            store_##vector(out + v * lanes, sums[0][v]);                                                          \
        }                                                                                                         \
        return total_quad(squares);                                                                               \
    }
DEFINE_DOTS(quad, 4)
DEFINE_DOTS(floats, LANES)

/* Two centres: the runs of several columns fill a vector. */
typedef struct {
    slim_floats dots[2], squares;
} PairDots;

INLINE void add_pair_dots(PairDots *sums, SparseRow row, const int single, double scale, ptrdiff_t at,
                          ptrdiff_t counted, const run_of_two *table) {
    slim_floats values = join(narrow_four(row, single, at, scale),
                              narrow_four(row, single, at + 2 * SLIM_LANES - 4, scale));
    if (counted) values = (slim_floats)drop_slim_words((slim)values, counted);
    UNROLLED for (int half = 0; half < 2; half++)
        sums->dots[half] = multiply_add_slim(
            doubled(values, half), gather_runs(table, row.columns + at + half * SLIM_LANES), sums->dots[half]);
    sums->squares = multiply_add_slim(values, values, sums->squares);
}

INLINE float dots_in_pairs(SparseRow row, const int single, double scale, const float *table, float *out) {
    const ptrdiff_t last = row.length - 2 * SLIM_LANES;
    if (last < 0) return dots_in_quad(row, single, scale, table, 2, out, 1);
    PairDots sums = {{{0}, {0}}, {0}};
    ptrdiff_t done = 0;
    for (; done < last; done += 2 * SLIM_LANES)
        add_pair_dots(&sums, row, single, scale, done, 0, (const run_of_two *)table);
    add_pair_dots(&sums, row, single, scale, last, done - last, (const run_of_two *)table);
    const quad dots = fold(sums.dots[0] + sums.dots[1]);
    store_quad(out, (quad){dots[0] + dots[2], dots[1] + dots[3]});
    return total_quad(fold(sums.squares));
}

INLINE void take_dots(const SparseRow *rows, ptrdiff_t count, const int single, double scale, const float *table,
                      ptrdiff_t stride, int k, float *dots, ptrdiff_t dots_stride, float *squares) {
#define EACH_ROW(row_dots)                                       \
    for (ptrdiff_t r = 0; r < count; r++) {                      \
        float *out = dots + r * dots_stride;                     \
        if (r + 2 < count) ask_for_row(rows[r + 2], single);     \
        squares[r] = row_dots;                                   \
    }
#define DOTS_IN(vector, done, vectors) \
    EACH_ROW(dots_in_##vector(rows[r], single, scale, table + done, stride, out + done, vectors))
    if (stride == 2)
        EACH_ROW(dots_in_pairs(rows[r], single, scale, table, out))
    else if (k <= 4) /* a whole vector would straddle two cache lines */
        DOTS_IN(quad, 0, 1)
    else if (k <= 8 && LANES > 8)
        DOTS_IN(quad, 0, 2)
    else
        for (int done = 0; done < k; done += 8 * LANES) {
            const int vectors = (k - done + LANES - 1) / LANES;
#define CASE(n) case n: DOTS_IN(floats, done, n) break
            switch (vectors < 8 ? vectors : 8) {
                CASE(1); CASE(2); CASE(3); CASE(4); CASE(5); CASE(6); CASE(7); CASE(8);
            }
#undef CASE
        }
}

/* Puts the rows' dot products with centres first .. first + k into `out`, from its row `slot` on. */
static void narrow_dots(const SparseRow *rows, ptrdiff_t count, const Reading *reading, const Narrow *centres,
                        int first, int k, const Narrow *out, ptrdiff_t slot) {
    const float *table = (const float *)centres->words + first;
    const ptrdiff_t stride = out->stride;
    const int cosine = reading->cosine;
    float *dots = (float *)out->words + slot * stride;
    float *lengths = out->lengths + slot, *slacks = out->slacks + slot;
    if (reading->single) take_dots(rows, count, 1, reading->scale, table, centres->stride, k, dots, stride, lengths);
    else take_dots(rows, count, 0, reading->scale, table, centres->stride, k, dots, stride, lengths);
    for (ptrdiff_t r = 0; r < count; r++, dots += stride) {
        slacks[r] = (float)(rows[r].length + 8) * (cosine ? 0x1.1p-23f : 0x1.1p-24f);
        /* A row rules nothing out if it has too many terms for float32, or if its length leaves the range. */
        if (rows[r].length >= 1 << 19 || !(lengths[r] < (float)(FARTHEST * FARTHEST))
            || (cosine && lengths[r] < 0x1p-80f)) {
            memset(dots, 0, k * sizeof *dots);
            lengths[r] = (float)(FARTHEST * FARTHEST);
            slacks[r] = 2;
        } else if (cosine) {
            const float factor = (float)reading->scale / sqrtf(lengths[r]);
            for (int j = 0; j < k; j += LANES) store_floats(dots + j, load_floats(dots + j) * factor);
            lengths[r] = (float)(reading->scale * reading->scale);
        }
    }
}
