/* A narrow sparse row against the centres' directions, which are stored transposed: one run of k values
 * for each column. */
#include "narrow.h"

/* For so few centres that a whole vector would straddle two cache lines. */
typedef float quad __attribute__((vector_size(16)));
DEFINE_ACCESS(quad, float)
#ifdef __FMA__
#define multiply_add_quad _mm_fmadd_ps
#else
#define multiply_add_quad multiply_add
#endif
#define multiply_add_floats multiply_add

/* The CPU follows short rows, and the rest of a long one, by itself. */
INLINE void ask_for_row(SparseRow row) {
    if (row.length < 16) return;
    const ptrdiff_t bytes = 4 * (row.length < 256 ? row.length : 256);
    prefetch(row.values, bytes);
    prefetch(row.columns, bytes);
}

/* Stores `vectors` vectors of dot products for each row. Several chains of sums hide the latency of the
 * multiply-add where vectors are few. */
#define DEFINE_DOTS(vector, lanes)                                                                             \
    INLINE void dot_##vector(SparseRow row, ptrdiff_t i, const float *table, ptrdiff_t stride, vector *sums,   \
                             const int vectors) {                                                              \
        const float *run = table + row.columns[i] * stride;                                                    \
        const vector value = all_##vector(row.values[i]);                                                      \
        UNROLLED for (int at = 0; at < vectors * lanes; at += 16)                                              \
            __builtin_prefetch(table + row.columns[i + row.ahead] * stride + at);                              \
        UNROLLED for (int v = 0; v < vectors; v++)                                                             \
            sums[v] = multiply_add_##vector(value, load_##vector(run + v * lanes), sums[v]);                   \
    }                                                                                                          \
    INLINE void dots_in_##vector(const SparseRow *rows, ptrdiff_t count, const float *table, ptrdiff_t stride, \
                                 float *out, ptrdiff_t out_stride, const int vectors) {                        \
        const int chains = vectors == 1 ? 4 : vectors <= 4 ? 2 : 1;                                            \
        for (ptrdiff_t r = 0, i; r < count; r++, out += out_stride) {                                          \
            const SparseRow row = rows[r];                                                                     \
            vector sums[4][8] = {{{0}}};                                                                       \
            if (r + 2 < count) ask_for_row(rows[r + 2]);                                                       \
            for (i = 0; i + chains <= row.length; i += chains)                                                 \
                UNROLLED for (int c = 0; c < chains; c++)                                                      \
                    dot_##vector(row, i + c, table, stride, sums[c], vectors);                                 \
            UNROLLED for (int c = 0; c < chains - 1; c++)                                                      \
                if (i + c < row.length) dot_##vector(row, i + c, table, stride, sums[c], vectors);             \
            UNROLLED for (int v = 0; v < vectors; v++) {                                                       \
                UNROLLED for (int c = 1; c < chains; c++) sums[0][v] += sums[c][v];                            \
                store_##vector(out + v * lanes, sums[0][v]);                                                   \
            }                                                                                                  \
        }                                                                                                      \
    }
DEFINE_DOTS(quad, 4)
DEFINE_DOTS(floats, LANES)

/* Two centres: the runs of two columns fill a quad. */
INLINE quad load_runs(const float *table, ptrdiff_t first, ptrdiff_t second) {
    typedef double halves __attribute__((vector_size(16)));
    double low, high;
    memcpy(&low, table + 2 * first, sizeof low);
    memcpy(&high, table + 2 * second, sizeof high);
    return (quad)(halves){low, high};
}

INLINE void dots_in_pairs(const SparseRow *rows, ptrdiff_t count, const float *table, float *out,
                          ptrdiff_t out_stride) {
    for (ptrdiff_t r = 0, i; r < count; r++, out += out_stride) {
        const SparseRow row = rows[r];
        const int32_t *c = row.columns;
        quad even = {0}, odd = {0};
        if (r + 2 < count) ask_for_row(rows[r + 2]);
        for (i = 0; i + 4 <= row.length; i += 4) {
            const quad v = load_quad(row.values + i);
            even = multiply_add_quad((quad){v[0], v[0], v[1], v[1]}, load_runs(table, c[i], c[i + 1]), even);
            odd = multiply_add_quad((quad){v[2], v[2], v[3], v[3]}, load_runs(table, c[i + 2], c[i + 3]), odd);
        }
        for (; i < row.length; i++)
            even = multiply_add_quad((quad){row.values[i], row.values[i]}, load_runs(table, c[i], c[i]), even);
        even += odd;
        store_quad(out, (quad){even[0] + even[2], even[1] + even[3]});
    }
}

/* Puts the rows' dot products with centres first .. first + k into `out`, from its row `slot` on. */
static void narrow_dots(const SparseRow *rows, ptrdiff_t count, const Narrow *centres, int first, int k,
                        const Narrow *out, ptrdiff_t slot) {
    const float *table = (const float *)centres->words + first;
    const ptrdiff_t stride = centres->stride;
    float *dots = (float *)out->words + slot * out->stride;
    float *lengths = out->lengths + slot, *slacks = out->slacks + slot;
#define DOTS_IN(vector, done, vectors) \
    dots_in_##vector(rows, count, table + done, stride, dots + done, out->stride, vectors)
    if (stride == 2)
        dots_in_pairs(rows, count, table, dots, out->stride);
    else if (k <= 4)
        DOTS_IN(quad, 0, 1);
    else if (k <= 8 && LANES > 8)
        DOTS_IN(quad, 0, 2);
    else
        for (int done = 0; done < k; done += 8 * LANES) {
            const int vectors = (k - done + LANES - 1) / LANES;
#define CASE(n) case n: DOTS_IN(floats, done, n); break
            switch (vectors < 8 ? vectors : 8) {
                CASE(1); CASE(2); CASE(3); CASE(4); CASE(5); CASE(6); CASE(7); CASE(8);
            }
#undef CASE
        }
    for (ptrdiff_t r = 0; r < count; r++) {
        lengths[r] = (float)squared_length(rows[r].values, rows[r].length);
        slacks[r] = (float)(rows[r].length + 8) * 0x1.1p-24f;
        /* A row that was pulled in, or has too many terms for float32, rules nothing out. */
        if (!(lengths[r] < (float)(FARTHEST * FARTHEST)) || rows[r].length >= 1 << 19) {
            memset(dots + r * out->stride, 0, k * sizeof *dots);
            lengths[r] = (float)(FARTHEST * FARTHEST);
            slacks[r] = 2;
        }
    }
}
