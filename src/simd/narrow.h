/* Float64 rows to the narrow forms that the screens read. */
#ifndef KMEANS_C_NARROW_H
#define KMEANS_C_NARROW_H

#include "exact.h"

/* The length of a direction in int16 steps. By Cauchy-Schwarz no dot product can overflow. */
#define UNIT 32767

/* Farther points, and NaN, are pulled in to here. That only shortens distances, so lower bounds
 * hold, and squares stay finite in float32. */
#define FARTHEST 0x1p60
#define SHORTEST 0x1p-50

static inline double squared_norm(const double *values, ptrdiff_t count) {
    doubles squares = {0};
    double rest = 0;
    ptrdiff_t i = 0;
    for (; i + WIDE_LANES <= count; i += WIDE_LANES)
        squares = multiply_add_wide(load_doubles(values + i), load_doubles(values + i), squares);
    for (; i < count; i++) rest += values[i] * values[i];
    return total(squares) + rest;
}

/* Returns the scaled length to store, and the factor that turns the vector into a direction. */
static inline float clamp_length(double length, double scale, double *inverse) {
    double scaled = length * scale;
    if (scaled < SHORTEST) {
        *inverse = 0;
        return 0;
    }
    *inverse = 1 / length;
    return (float)(scaled < FARTHEST ? scaled : FARTHEST);
}

INLINE void narrow_coordinates(const double *restrict values, ptrdiff_t count,
                               const double *restrict origins, double scale, float *restrict out) {
    for (ptrdiff_t i = 0; i < count; i++) {
        float value = (float)((values[i] - origins[i]) * scale);
        value = value < (float)FARTHEST ? value : (float)FARTHEST;
        out[i] = value > -(float)FARTHEST ? value : -(float)FARTHEST;
    }
}

INLINE void narrow_direction(const double *row, ptrdiff_t columns, const double *origin,
                             double factor, char *out) {
    ptrdiff_t last = columns - WIDE_LANES;
    for (ptrdiff_t at = 0; at < last; at += WIDE_LANES)
        store_rounded(out + 2 * at, (load_doubles(row + at) - load_doubles(origin + at)) * factor);
    store_rounded(out + 2 * last, (load_doubles(row + last) - load_doubles(origin + last)) * factor);
}

/* Narrows `count` adjacent dense rows into `out`, from its row `first` on. `origins` holds the
 * origin once for each row. Padding is left as it is, and must be zero. */
static void narrow(const double *values, ptrdiff_t count, const double *origins, double scale,
                   const Narrow *out, ptrdiff_t first) {
    const ptrdiff_t columns = out->columns, stride = out->stride;
    int32_t *words = out->words + first * stride;
    if (out->kind == COORDINATES) {
        narrow_coordinates(values, count * columns, origins, scale, (float *)words);
        return;
    }
    /* Several lengths at a time, so that their square roots and divisions overlap. */
    for (ptrdiff_t done = 0; done < count; done += PANEL) {
        ptrdiff_t end = count - done < PANEL ? count : done + PANEL;
        double inverses[PANEL];
        for (ptrdiff_t i = done; i < end; i++) {
            double length = sqrt(squared_distance(values + i * columns, origins, columns));
            out->lengths[first + i] = clamp_length(length, scale, &inverses[i - done]);
        }
        for (ptrdiff_t i = done; i < end; i++)
            narrow_direction(values + i * columns, columns, origins, UNIT * inverses[i - done],
                             (char *)(words + i * stride));
    }
}

INLINE void add_cosines(const double *values, const int32_t *columns, ptrdiff_t count,
                        double inverse, const float *table, ptrdiff_t stride, float slack,
                        float *out, const int vectors) {
    /* Two chains of sums hide the latency of the multiply-add where vectors are few. */
    const int chains = vectors <= 4 ? 2 : 1;
    floats sums[2][8] = {{{0}}};
    ptrdiff_t i = 0;
#define ADD_NONZERO(chain, i)                                                             \
    UNROLLED for (int v = 0; v < vectors; v++) sums[chain][v] =                           \
        multiply_add(all_floats((float)(values[i] * inverse)),                            \
                     load_floats(table + columns[i] * stride + v * LANES), sums[chain][v])
    for (; i + chains <= count; i += chains)
        UNROLLED for (int chain = 0; chain < chains; chain++) ADD_NONZERO(chain, i + chain);
    if (i < count) ADD_NONZERO(0, i);
    UNROLLED for (int v = 0; v < vectors; v++)
        store_floats(out + v * LANES, sums[0][v] + sums[1][v] + slack);
}

/* Upper bounds on a sparse row's cosines with centres first .. first + k, into row `slot` of `out`.
 * The centres' directions are stored transposed: one run of k values for each column. */
static void sparse_cosines(const double *values, const int32_t *columns, ptrdiff_t count,
                           double scale, const Narrow *centres, int first, int k,
                           const Narrow *out, ptrdiff_t slot) {
    double inverse;
    out->lengths[slot] = clamp_length(sqrt(squared_norm(values, count)), scale, &inverse);
    /* Float32 sums of over 2^19 terms have no useful bound. */
    float slack = count < 1 << 19 ? (float)(count + 8) * 0x1.1p-24f : 2;
    out->slacks[slot] = slack;
    if (slack == 2 || !(inverse > 0)) count = 0;

    const float *table = (const float *)centres->words + first;
    float *cosines = (float *)out->words + slot * out->stride;
    for (int done = 0; done < k; done += 8 * LANES) {
        int vectors = (k - done + LANES - 1) / LANES;
#define CASE(n)                                                                             \
    case n:                                                                                 \
        add_cosines(values, columns, count, inverse, table + done, centres->stride, slack,  \
                    cosines + done, n);                                                     \
        break
        switch (vectors < 8 ? vectors : 8) {
            CASE(1); CASE(2); CASE(3); CASE(4); CASE(5); CASE(6); CASE(7); CASE(8);
        }
#undef CASE
    }
}

#endif
