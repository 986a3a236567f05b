/* Rows to the narrow forms that the screens read: float32 offsets from an origin, and from those, directions. */
#ifndef KMEANS_C_NARROW_H
#define KMEANS_C_NARROW_H

#include "vector.h"

/* The length of a direction in int16 steps. By Cauchy-Schwarz no dot product can overflow. */
#define UNIT 32767

/* Farther points, and NaN, are pulled in to here. That only shortens distances, so lower bounds
 * hold, and a sum of SUMMED_COLUMNS squares stays finite in float32. */
#define FARTHEST 0x1p58
#define SHORTEST 0x1p-50
#define SUMMED_COLUMNS (16 * LANES)

/* The length to store. A vector that gets 0 has no direction. */
static inline float clamp_length(double scaled) {
    return scaled < SHORTEST ? 0 : (float)(scaled < FARTHEST ? scaled : FARTHEST);
}

/* Floats of one sign are ordered as their bits are, and a compiler makes quicker vectors of integer minima. */
INLINE float pulled_in(float value) {
    const union Bits {
        float value;
        int32_t positive;
        uint32_t negative;
    } top = {(float)FARTHEST}, bottom = {-(float)FARTHEST};
    union Bits bits = {value};
    bits.positive = bits.positive < top.positive ? bits.positive : top.positive;
    bits.negative = bits.negative < bottom.negative ? bits.negative : bottom.negative;
    return bits.value;
}

/* For float64 values, or those that float32 holds, float16 aside. Either way there is one rounding to float32. */
static void offset(const void *restrict values, ValueType type, ptrdiff_t count, const Frame *frame,
                   float *restrict out) {
    /* Left to itself, a compiler would take up to 63 last values of a narrow type one at a time. */
    const ptrdiff_t whole = count < 8 ? count : count & ~(ptrdiff_t)63;
#define OFFSET_OF(stored) out[i] = pulled_in((float)((((const stored *)values)[i] - from[i]) * scale))
#define OFFSET(name, stored, real, origins)                                                      \
    case name: {                                                                                 \
        const real *restrict from = frame->origins, scale = (real)frame->scale;                  \
        for (ptrdiff_t i = 0; i < whole; i++) OFFSET_OF(stored);                                 \
        for (ptrdiff_t at = whole; at < count; at += 8) {                                        \
            const ptrdiff_t first = at + 8 < count ? at : count - 8;                             \
            _Pragma("GCC unroll 1") for (ptrdiff_t i = first; i < first + 8; i++) OFFSET_OF(stored); \
        }                                                                                        \
    } break
    switch (type) {
        OFFSET(FLOAT64, double, double, origins);
        OFFSET(FLOAT32, float, float, single_origins);
        OFFSET(INT8, int8_t, float, single_origins);
        OFFSET(UINT8, uint8_t, float, single_origins);
        OFFSET(INT16, int16_t, float, single_origins);
        OFFSET(UINT16, uint16_t, float, single_origins);
    default: __builtin_unreachable();
    }
}

/* Of at most SUMMED_COLUMNS values. It reads a vector past them. */
INLINE float few_squares(const float *row, ptrdiff_t columns) {
    floats sums[4] = {{0}};
    ptrdiff_t at = 0;
#define ADD_SQUARES(sum, values) do { const floats v = values; sum = multiply_add(v, v, sum); } while (0)
    if (columns >= 4 * LANES) {
        for (; at + 4 * LANES <= columns; at += 4 * LANES)
            UNROLLED for (int i = 0; i < 4; i++) ADD_SQUARES(sums[i], load_floats(row + at + i * LANES));
        sums[0] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
    for (; at + LANES < columns; at += LANES) ADD_SQUARES(sums[0], load_floats(row + at));
    ADD_SQUARES(sums[0], keep_first(load_floats(row + at), columns - at));
    return total_floats(sums[0]);
}

INLINE double squared_length(const float *row, ptrdiff_t columns) {
    if (columns <= SUMMED_COLUMNS) return few_squares(row, columns);
    double square = 0;
    for (; columns > SUMMED_COLUMNS; row += SUMMED_COLUMNS, columns -= SUMMED_COLUMNS)
        square += few_squares(row, SUMMED_COLUMNS);
    return square + few_squares(row, columns);
}

INLINE void round_directions(const float *offsets, int count, ptrdiff_t columns, float *lengths, int32_t *words,
                             ptrdiff_t stride) {
    const ptrdiff_t last = columns > LANES ? columns - LANES : 0;
    double sizes[PANEL + WIDE_LANES], factors[PANEL];
    store_doubles(sizes + count, all_doubles(1));
    for (int i = 0; i < count; i++) sizes[i] = squared_length(offsets + i * columns, columns);
    for (int i = 0; i < count; i += WIDE_LANES) {
        const doubles roots = root_wide(load_doubles(sizes + i));
        store_doubles(sizes + i, roots);
        store_doubles(factors + i, UNIT / roots);
    }
    for (int i = 0; i < count; i++, offsets += columns, words += stride) {
        lengths[i] = clamp_length(sizes[i]);
        const float factor = sizes[i] < SHORTEST ? 0 : (float)factors[i];
        char *shorts = (char *)words;
        for (ptrdiff_t at = 0; at < last; at += LANES)
            store_rounded(shorts + 2 * at, load_floats(offsets + at) * factor, LANES);
        store_rounded(shorts + 2 * last, load_floats(offsets + last) * factor, columns);
    }
}

/* Narrows `count` rows of offsets into `out`, from its row `first` on. Padding is left as it is, and must be zero. */
static void to_directions(const float *offsets, ptrdiff_t count, const Narrow *out, ptrdiff_t first) {
    const ptrdiff_t columns = out->columns, stride = out->stride;
    for (; count > 0; count -= PANEL, first += PANEL, offsets += PANEL * columns) {
#define ROUND_DIRECTIONS                                                                      \
    round_directions(offsets, count < PANEL ? (int)count : PANEL, columns, out->lengths + first, \
                     out->words + first * stride, stride)
        /* Each copy is compiled for its own range, so that short rows meet no loop. */
        if (columns <= 2 * LANES) ROUND_DIRECTIONS;
        else if (columns < 4 * LANES) ROUND_DIRECTIONS;
        else ROUND_DIRECTIONS;
    }
}

#endif
