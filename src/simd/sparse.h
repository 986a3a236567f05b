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
typedef float pair __attribute__((vector_size(8)));
DEFINE_ACCESS(pair, float)
#define multiply_add_pair(a, b, c) ((a) * (b) + (c))
#define multiply_add_floats multiply_add

/* Stores `vectors` vectors of dot products, and returns the row's squared length. Two chains of sums hide
 * the latency of the multiply-add where vectors are few. */
#define DEFINE_DOTS(vector, lanes)                                                                         \
    INLINE float dots_in_##vector(const float *values, const int32_t *columns, ptrdiff_t count,            \
                                  ptrdiff_t ahead, const float *table, ptrdiff_t stride, float *out,       \
                                  const int vectors) {                                                     \
        const int chains = vectors <= 4 ? 2 : 1;                                                           \
        vector sums[2][8] = {{{0}}}, squares[2] = {{0}};                                                   \
        for (ptrdiff_t i = 0; i < count; i += chains)                                                      \
            UNROLLED for (int c = 0; c < chains; c++) {                                                    \
                if (c && i + c == count) break;                                                            \
                const vector value = all_##vector(values[i + c]);                                          \
                const float *run = table + columns[i + c] * stride;                                        \
                UNROLLED for (int at = 0; at < vectors * lanes; at += 16)                                  \
                    __builtin_prefetch(table + columns[i + c + ahead] * stride + at);                      \
                squares[c] = multiply_add_##vector(value, value, squares[c]);                              \
                UNROLLED for (int v = 0; v < vectors; v++)                                                 \
                    sums[c][v] = multiply_add_##vector(value, load_##vector(run + v * lanes), sums[c][v]); \
            }                                                                                              \
        UNROLLED for (int v = 0; v < vectors; v++) store_##vector(out + v * lanes, sums[0][v] + sums[1][v]); \
        return squares[0][0] + squares[1][0];                                                              \
    }
DEFINE_DOTS(pair, 2)
DEFINE_DOTS(quad, 4)
DEFINE_DOTS(floats, LANES)

/* Puts the row's dot products with centres first .. first + k into row `slot` of `out`. `columns` must
 * hold `ahead` more entries than the row, whose runs are asked for early. */
static void narrow_dots(const float *values, const int32_t *columns, ptrdiff_t count, ptrdiff_t ahead,
                        const Narrow *centres, int first, int k, const Narrow *out, ptrdiff_t slot) {
    const float *table = (const float *)centres->words + first;
    const ptrdiff_t stride = centres->stride;
    float *dots = (float *)out->words + slot * out->stride, square = 0;
    if (stride == 2)
        square = dots_in_pair(values, columns, count, ahead, table, 2, dots, 1);
    else if (k <= 4)
        square = dots_in_quad(values, columns, count, ahead, table, stride, dots, 1);
    else if (k <= 8 && LANES > 8)
        square = dots_in_quad(values, columns, count, ahead, table, stride, dots, 2);
    else
        for (int done = 0; done < k; done += 8 * LANES) {
            const int vectors = (k - done + LANES - 1) / LANES;
#define CASE(n) \
    case n: square = dots_in_floats(values, columns, count, ahead, table + done, stride, dots + done, n); break
            switch (vectors < 8 ? vectors : 8) {
                CASE(1); CASE(2); CASE(3); CASE(4); CASE(5); CASE(6); CASE(7); CASE(8);
            }
#undef CASE
        }
    out->lengths[slot] = square;
    out->slacks[slot] = (float)(count + 8) * 0x1.1p-24f;
    /* A row that was pulled in, or has too many terms for float32, rules nothing out. */
    if (!(square < (float)(FARTHEST * FARTHEST)) || count >= 1 << 19) {
        memset(dots, 0, k * sizeof *dots);
        out->lengths[slot] = (float)(FARTHEST * FARTHEST);
        out->slacks[slot] = 2;
    }
}
