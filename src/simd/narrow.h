/* Float64 rows to the narrow forms that the screens read. */
#ifndef KMEANS_C_NARROW_H
#define KMEANS_C_NARROW_H

#include "vector.h"

/* The length of a direction in int16 steps. By Cauchy-Schwarz no dot product can overflow. */
#define UNIT 32767

/* Farther points, and NaN, are pulled in to here. That only shortens distances, so lower bounds
 * hold, and squares stay finite in float32. */
#define FARTHEST 0x1p60
#define SHORTEST 0x1p-50

/* The length to store. A vector that gets 0 has no direction. */
static inline float clamp_length(double scaled) {
    return scaled < SHORTEST ? 0 : (float)(scaled < FARTHEST ? scaled : FARTHEST);
}

INLINE void narrow_coordinates(const double *restrict values, ptrdiff_t count,
                               const double *restrict origins, double scale, float *restrict out) {
    for (ptrdiff_t i = 0; i < count; i++) {
        float value = (float)((values[i] - origins[i]) * scale);
        value = value < (float)FARTHEST ? value : (float)FARTHEST;
        out[i] = value > -(float)FARTHEST ? value : -(float)FARTHEST;
    }
}

INLINE doubles offset_at(const double *row, const double *origin, ptrdiff_t at) {
    return load_doubles(row + at) - load_doubles(origin + at);
}

/* Unlike the reference distance, this may fuse and reorder. */
INLINE double squared_length(const double *row, const double *origin, ptrdiff_t columns) {
    doubles sums[4] = {{0}};
    ptrdiff_t at = 0, last = columns - WIDE_LANES;
#define ADD_SQUARES(sum, gap) do { doubles v = gap; sum = multiply_add_wide(v, v, sum); } while (0)
    if (columns > 8 * WIDE_LANES) {
        for (; at + 3 * WIDE_LANES < last; at += 4 * WIDE_LANES)
            UNROLLED for (int i = 0; i < 4; i++) ADD_SQUARES(sums[i], offset_at(row, origin, at + i * WIDE_LANES));
        sums[0] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
    for (; at < last; at += WIDE_LANES) ADD_SQUARES(sums[0], offset_at(row, origin, at));
    ADD_SQUARES(sums[0], drop_first(offset_at(row, origin, last), at - last));
    return total(sums[0]);
}

INLINE void narrow_direction(const double *row, ptrdiff_t columns, const double *origin, double factor, char *out) {
    const ptrdiff_t last = columns - WIDE_LANES;
    ptrdiff_t at = 0;
#define ROUND(a, b) \
    store_rounded(out + 2 * (a), offset_at(row, origin, a) * factor, out + 2 * (b), offset_at(row, origin, b) * factor)
    for (; at + WIDE_LANES < last; at += LANES) ROUND(at, at + WIDE_LANES);
    ROUND(at < last ? at : last, last);
}

/* Narrows `count` adjacent rows into `out`, from its row `first` on. `origins` holds the
 * origin once for each row. Padding is left as it is, and must be zero. */
static void narrow(const double *values, ptrdiff_t count, const double *origins, double scale,
                   const Narrow *out, ptrdiff_t first) {
    const ptrdiff_t columns = out->columns, stride = out->stride;
    int32_t *words = out->words + first * stride;
    if (out->kind != DIRECTIONS) {
        narrow_coordinates(values, count * columns, origins, scale, (float *)words);
        return;
    }
    for (ptrdiff_t done = 0; done < count; done += WIDE_LANES, values += WIDE_LANES * columns) {
        const int rows = count - done < WIDE_LANES ? (int)(count - done) : WIDE_LANES;
        doubles squares = {0};
        UNROLLED for (int i = 0; i < WIDE_LANES; i++)
            if (i < rows) squares[i] = squared_length(values + i * columns, origins, columns);
        const doubles lengths = root_wide(squares), factors = UNIT / lengths;
        for (int i = 0; i < rows; i++) {
            float length = out->lengths[first + done + i] = clamp_length(lengths[i] * scale);
            narrow_direction(values + i * columns, columns, origins, length > 0 ? factors[i] : 0,
                             (char *)(words + (done + i) * stride));
        }
    }
}

#endif
