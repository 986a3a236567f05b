/* Tiles for whole tables of distances. Centres lie in the lanes: `centres` is one slab,
 * a run of SLAB float64 values, or twice as many float32, for each column. */
#include "vector.h"

#define SLAB_VECTORS (SLAB / WIDE_LANES)
#define EACH_SLAB_VECTOR UNROLLED for (int v = 0; v < SLAB_VECTORS; v++)
#define EACH_SUM UNROLLED for (int i = 0; i < count; i++) UNROLLED for (int v = 0; v < 2; v++)

INLINE void distance_rows(const double *rows, ptrdiff_t columns, const double *centres,
                          double *out, ptrdiff_t stride, const int count) {
    for (int part = 0; part < SLAB; part += 2 * WIDE_LANES) {
        doubles sums[BATCH][2] = {{{0}}};
        for (ptrdiff_t c = 0; c < columns; c++) EACH_SUM {
            doubles gap = load_doubles(centres + c * SLAB + part + v * WIDE_LANES) - rows[i * columns + c];
            sums[i][v] = multiply_add_wide(gap, gap, sums[i][v]);
        }
        EACH_SUM store_doubles(out + i * stride + part + v * WIDE_LANES, root_wide(sums[i][v]));
    }
}

/* Distances from `count` adjacent dense rows, by direct differences. */
static void distance_table(const double *rows, ptrdiff_t count, ptrdiff_t columns,
                           const double *centres, double *out, ptrdiff_t stride) {
    ptrdiff_t i = 0;
    for (; i + BATCH <= count; i += BATCH)
        distance_rows(rows + i * columns, columns, centres, out + i * stride, stride, BATCH);
    for (; i < count; i++)
        distance_rows(rows + i * columns, columns, centres, out + i * stride, stride, 1);
}

/* Adds the squared differences from GROUP rows, over a few of their columns, which are summed in float32. */
static void add_single_squares(const float *rows, ptrdiff_t row_stride, ptrdiff_t columns, const float *centres,
                               double *out, ptrdiff_t stride) {
    const int count = BATCH;
    for (int first = 0; first < GROUP; first += count, rows += count * row_stride, out += count * stride)
        for (int part = 0; part < 2 * SLAB; part += 2 * LANES) {
            floats sums[BATCH][2] = {{{0}}};
            for (ptrdiff_t c = 0; c < columns; c++) EACH_SUM {
                floats gap = load_floats(centres + c * 2 * SLAB + part + v * LANES) - rows[i * row_stride + c];
                sums[i][v] = multiply_add(gap, gap, sums[i][v]);
            }
            float lanes[BATCH][2 * LANES];
            EACH_SUM store_floats(lanes[i] + v * LANES, sums[i][v]);
            for (int i = 0; i < count; i++)
                for (int lane = 0; lane < 2 * LANES; lane++) out[i * stride + part + lane] += lanes[i][lane];
        }
}

static void sparse_dots(const double *values, const int32_t *columns, ptrdiff_t count,
                        const double *centres, double *out) {
    doubles sums[SLAB_VECTORS] = {{0}};
    for (ptrdiff_t i = 0; i < count; i++) EACH_SLAB_VECTOR {
        doubles centre = load_doubles(centres + (ptrdiff_t)columns[i] * SLAB + v * WIDE_LANES);
        sums[v] = multiply_add_wide(all_doubles(values[i]), centre, sums[v]);
    }
    EACH_SLAB_VECTOR store_doubles(out + v * WIDE_LANES, sums[v]);
}

/* Adds weight * distances to `sums`, and returns the dot product of the distances with `weights`. */
static double add_both_ways(const double *distances, ptrdiff_t count, const double *weights, double weight,
                            double *sums) {
    doubles dots[2] = {{0}};
    double rest = 0;
    ptrdiff_t i = 0;
    while (i + 2 * WIDE_LANES <= count)
        UNROLLED for (int v = 0; v < 2; v++, i += WIDE_LANES) {
            const doubles run = load_doubles(distances + i);
            dots[v] = multiply_add_wide(run, load_doubles(weights + i), dots[v]);
            store_doubles(sums + i, multiply_add_wide(run, all_doubles(weight), load_doubles(sums + i)));
        }
    for (; i < count; i++) {
        rest += distances[i] * weights[i];
        sums[i] += distances[i] * weight;
    }
    return total(dots[0] + dots[1]) + rest;
}
