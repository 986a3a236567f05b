/* Sparse rows, narrowed as they are read, against the centres' directions. Those are stored transposed: one run of
 * k values for each column. */
#include "gather.h"
#include "narrow.h"

#define multiply_add_floats multiply_add
#define SHORT_ROW 8

/* The CPU follows short rows, and the rest of a long one, by itself. */
INLINE void ask_for_row(SparseRow row, const int single) {
    if (row.length < 16) return;
    const ptrdiff_t count = row.length < 256 ? row.length : 256;
    prefetch(row.values, count * (single ? 4 : 8));
    prefetch(row.columns, count * 4);
}

INLINE float narrow_one(SparseRow row, const int single, ptrdiff_t i, double scale) {
    return single ? ((const float *)row.values)[i] * (float)scale : (float)(((const double *)row.values)[i] * scale);
}

/* Four of a row's values, scaled and rounded once. */
INLINE quad narrow_four(SparseRow row, const int single, ptrdiff_t i, double scale) {
    if (single) return load_quad((const float *)row.values + i) * (float)scale;
    return round_four((const double *)row.values + i, scale);
}

INLINE float total_quad(quad v) { return (v[0] + v[2]) + (v[1] + v[3]); }

/* Two ways to store `vectors` vectors of a row's dot products, and return its squared length. `padded_dots_in` reads
 * on past a short row, and zeroes what it finds there. In `dots_in`, the last four values overlap those already
 * counted, and several chains of sums hide the latency of the multiply-add where vectors are few. */
#define DEFINE_DOTS(vector, lanes)                                                                                  \
    INLINE void add_one_##vector(float value, const float *run, vector *sums, const int vectors) {                  \
        UNROLLED for (int v = 0; v < vectors; v++)                                                                  \
            sums[v] = multiply_add_##vector(all_##vector(value), load_##vector(run + v * lanes), sums[v]);          \
    }                                                                                                               \
    INLINE void add_four_##vector(quad values, const int32_t *columns, ptrdiff_t ahead, const float *table,         \
                                  ptrdiff_t stride, vector sums[4][8], const int chains, const int vectors) {       \
        UNROLLED for (int i = 0; i < 4; i++) {                                                                      \
            UNROLLED for (int line = 0; line < vectors * lanes; line += 16)                                         \
                __builtin_prefetch(table + columns[i + ahead] * stride + line);                                     \
            add_one_##vector(values[i], table + columns[i] * stride, sums[i % chains], vectors);                    \
        }                                                                                                           \
    }                                                                                                               \
    INLINE float padded_dots_in_##vector(SparseRow row, Reading reading, const int single, const float *table,      \
                                         ptrdiff_t stride, float *out, const int vectors) {                         \
        vector sums[8] = {{0}};                                                                                     \
        float values[SHORT_ROW], square = 0;                                                                        \
        UNROLLED for (int i = 0; i < SHORT_ROW; i += 4)                                                             \
            if (i < reading.longest)                                                                                \
                store_quad(values + i, keep_of_quad(narrow_four(row, single, i, reading.scale), row.length - i));   \
        UNROLLED for (int i = 0; i < SHORT_ROW; i++) {                                                              \
            if (i == reading.longest) break;                                                                        \
            add_one_##vector(values[i], table + row.columns[i] * stride, sums, vectors);                            \
            square += values[i] * values[i];                                                                        \
        }                                                                                                           \
        UNROLLED for (int v = 0; v < vectors; v++) store_##vector(out + v * lanes, sums[v]);                        \
        return square;                                                                                              \
    }                                                                                                               \
    INLINE float dots_in_##vector(SparseRow row, Reading reading, const int single, const float *table,             \
                                  ptrdiff_t stride, float *out, const int vectors) {                                \
        const int chains = vectors == 1 ? 4 : vectors <= 4 ? 2 : 1;                                                 \
        const ptrdiff_t last = row.length - 4;                                                                      \
        vector sums[4][8] = {{{0}}};                                                                                \
        float square = 0;                                                                                           \
        if (last < 0) {                                                                                             \
            UNROLLED for (int i = 0; i < 3; i++) {                                                                  \
                if (i == row.length) break;                                                                         \
                const float value = narrow_one(row, single, i, reading.scale);                                      \
                UNROLLED for (int line = 0; line < (vectors > 1) * vectors * lanes; line += 16)                     \
                    __builtin_prefetch(table + row.columns[i + reading.ahead] * stride + line);                     \
                add_one_##vector(value, table + row.columns[i] * stride, sums[0], vectors);                         \
                square += value * value;                                                                            \
            }                                                                                                       \
        } else {                                                                                                    \
            quad values, squares = {0};                                                                             \
            ptrdiff_t done = 0;                                                                                     \
            for (; done < last; done += 4) {                                                                        \
                values = narrow_four(row, single, done, reading.scale);                                             \
                add_four_##vector(values, row.columns + done, reading.ahead, table, stride, sums, chains, vectors); \
                squares = multiply_add_quad(values, values, squares);                                               \
            }                                                                                                       \
            values = drop_first_of_quad(narrow_four(row, single, last, reading.scale), done - last);                \
            add_four_##vector(values, row.columns + last, reading.ahead, table, stride, sums, chains, vectors);     \
            square = total_quad(multiply_add_quad(values, values, squares));                                        \
            UNROLLED for (int v = 0; v < vectors; v++)                                                              \
                UNROLLED for (int c = 1; c < chains; c++) sums[0][v] += sums[c][v];                                 \
        }                                                                                                           \
        UNROLLED for (int v = 0; v < vectors; v++) store_##vector(out + v * lanes, sums[0][v]);                     \
        return square;                                                                                              \
    }
DEFINE_DOTS(quad, 4)
DEFINE_DOTS(slim_floats, 2 * SLIM_LANES)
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
        sums->dots[half] = multiply_add_slim_floats(
            doubled(values, half), gather_runs(table, row.columns + at + half * SLIM_LANES), sums->dots[half]);
    sums->squares = multiply_add_slim_floats(values, values, sums->squares);
}

INLINE float dots_in_pairs(SparseRow row, Reading reading, const int single, const float *table, float *out) {
    const ptrdiff_t last = row.length - 2 * SLIM_LANES;
    if (last < 0) return dots_in_quad(row, reading, single, table, 2, out, 1);
    PairDots sums = {{{0}, {0}}, {0}};
    ptrdiff_t done = 0;
    for (; done < last; done += 2 * SLIM_LANES)
        add_pair_dots(&sums, row, single, reading.scale, done, 0, (const run_of_two *)table);
    add_pair_dots(&sums, row, single, reading.scale, last, done - last, (const run_of_two *)table);
    const quad dots = fold(sums.dots[0] + sums.dots[1]);
    store_quad(out, (quad){dots[0] + dots[2], dots[1] + dots[3]});
    return total_quad(fold(sums.squares));
}

INLINE void take_dots(const SparseRow *rows, ptrdiff_t count, Reading reading, const int single, const float *table,
                      ptrdiff_t stride, int k, Narrow out) {
#define EACH_ROW(row_dots, asks)                             \
    for (ptrdiff_t r = 0; r < count; r++) {                  \
        const SparseRow row = rows[r];                       \
        float *dots = (float *)out.words + r * out.stride;   \
        if (asks) ask_for_row(rows[r + ROWS_AHEAD], single); \
        out.lengths[r] = row_dots;                           \
        out.terms[r] = (int32_t)row.length;                  \
    }
#define ROW_DOTS(name, done, vectors) name(row, reading, single, table + done, stride, dots + done, vectors)
#define DOTS_IN(vector, done, vectors)                                                          \
    {                                                                                           \
        if (pads && vectors <= 2) EACH_ROW(ROW_DOTS(padded_dots_in_##vector, done, vectors), 0) \
        else EACH_ROW(ROW_DOTS(dots_in_##vector, done, vectors), 1)                             \
    }
    /* A wrong guess at where a short row ends would cost more than giving all the rows one length. */
    const int pads = reading.longest <= SHORT_ROW && reading.ahead >= SHORT_ROW;
    if (stride == 2 && !pads)
        EACH_ROW(dots_in_pairs(row, reading, single, table, dots), 1)
    else if (k <= 4) /* a whole vector would straddle two cache lines */
        DOTS_IN(quad, 0, 1)
    else if (k <= 8 && LANES > 8)
        DOTS_IN(slim_floats, 0, 1)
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

/* Puts the rows' dot products with centres first .. first + k into `out`, from its row `slot` on. ROWS_AHEAD more
 * rows must be listed, which are only asked for. */
static void narrow_dots(const SparseRow *rows, ptrdiff_t count, const Reading *reading, const Narrow *centres,
                        int first, int k, const Narrow *out, ptrdiff_t slot) {
    const float *table = (const float *)centres->words + first;
    Narrow rest = *out;
    rest.words += slot * out->stride, rest.lengths += slot, rest.terms += slot;
    if (reading->single) take_dots(rows, count, *reading, 1, table, centres->stride, k, rest);
    else take_dots(rows, count, *reading, 0, table, centres->stride, k, rest);
}
