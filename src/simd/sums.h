/* Compensated sums of rows. As in exact.h, every level gives the same bits. */
#ifndef KMEANS_C_SUMS_H
#define KMEANS_C_SUMS_H

#include "exact.h"
#include "gather.h"

/* What `after = before + term` rounded away (Knuth's two-sum). */
#define LOST(before, term, after) ((before - (after - (after - before))) + (term - (after - before)))

/* Adds weight * row to `sums` and what that rounds away to `errors`, for a
 * multiple of eight columns. Returns the size of what it added. */
static double accumulate(const double *row, double weight, ptrdiff_t columns, double *sums,
                         double *errors) {
    doubles sizes[STREAM_VECTORS] = {{0}};
    for (ptrdiff_t done = 0; done < columns; done += STREAMS)
        UNROLLED for (int v = 0; v < STREAM_VECTORS; v++) {
            ptrdiff_t at = done + v * WIDE_LANES;
            doubles term = load_doubles(row + at) * weight, before = load_doubles(sums + at);
            doubles after = before + term;
            store_doubles(sums + at, after);
            store_doubles(errors + at, load_doubles(errors + at) + LOST(before, term, after));
            sizes[v] += magnitude(term);
        }
    return total_streams(sizes);
}

/* For four of a row's values, of which the first `done` have been added already. */
INLINE void add_four(const double *values, const int32_t *columns, double weight, ptrdiff_t done, double *totals,
                     uint8_t *marks, slim sizes[4 / SLIM_LANES]) {
    size_t at[4];
    UNROLLED for (int i = 0; i < 4; i++) at[i] = (uint32_t)columns[i];
    UNROLLED for (int v = 0; v < 4 / SLIM_LANES; v++) {
        slim terms = load_slim(values + v * SLIM_LANES) * weight, before, errors;
        if (done) terms = drop_slim_words(terms, 2 * (done - v * SLIM_LANES));
        gather_pairs(totals, at + v * SLIM_LANES, &before, &errors);
        const slim after = before + terms;
        scatter_pairs(totals, at + v * SLIM_LANES, after, errors + LOST(before, terms, after));
        sizes[v] += (slim)((slim_longs)terms & INT64_MAX);
    }
    UNROLLED for (int i = 0; i < 4; i++) marks[at[i] / STREAMS] = 1;
}

/* `accumulate` for a sparse row, and the layout of `Totals`. */
static double accumulate_sparse(const double *values, const int32_t *columns, ptrdiff_t count, double weight,
                                double *totals, uint8_t *marks) {
    double size = 0;
    if (count < 4) {
        for (ptrdiff_t i = 0; i < count; i++) {
            double *total = totals + 2 * (size_t)columns[i];
            const double term = values[i] * weight, before = total[0], after = total[0] = before + term;
            total[1] += LOST(before, term, after);
            marks[(size_t)columns[i] / STREAMS] = 1;
            size += fabs(term);
        }
        return size;
    }
    slim sizes[4 / SLIM_LANES] = {{0}};
    ptrdiff_t done = 0, last = count - 4;
    for (ptrdiff_t i = 0; i < count; i++) __builtin_prefetch(totals + 2 * (size_t)columns[i]);
    for (; done < last; done += 4) add_four(values + done, columns + done, weight, 0, totals, marks, sizes);
    add_four(values + last, columns + last, weight, done - last, totals, marks, sizes);
    UNROLLED for (int i = 0; i < 4; i++) size += sizes[i / SLIM_LANES][i % SLIM_LANES];
    return size;
}

#endif
