/* Compensated sums of rows. As in exact.h, every level gives the same bits. */
#ifndef KMEANS_C_SUMS_H
#define KMEANS_C_SUMS_H

#include "exact.h"
#include "gather.h"

/* What `after = before + term` rounded away (Knuth's two-sum). */
#define LOST(before, term, after) ((before - (after - (after - before))) + (term - (after - before)))

/* Adds to `sums`, and to the errors what that rounds away. */
#define ADD_EXACTLY(vector, sums, errors_at, terms)                                                       \
    do {                                                                                                  \
        const vector before = load_##vector(sums), after = before + terms;                                \
        store_##vector(sums, after);                                                                      \
        store_##vector(sums + errors_at, load_##vector(sums + errors_at) + LOST(before, terms, after));   \
    } while (0)

INLINE double *sums_of(Tally *tally) { return (double *)((char *)tally + TALLY_BYTES); }

/* Counts a row in, or with a `sign` of -1 out. `size` is that of its weighted values. */
INLINE void count_row(Tally *tally, double weight, double size, const int sign) {
    const double before = tally->weight.sum, term = sign * weight, after = tally->weight.sum = before + term;
    tally->weight.error += LOST(before, term, after);
    tally->size += sign * size;
    tally->size_passed += size;
    tally->weight_passed += weight;
    tally->count += sign;
    tally->touched = 1;
}

/* Each of these adds `weight` times a row to sums that are padded to whole vectors, and returns the size of that. */
INLINE double add_few(const void *row, const int single, const ptrdiff_t columns, double weight, double *sums,
                      ptrdiff_t errors_at) {
    double size = 0;
    UNROLLED for (int at = 0; at < columns; at += SLIM_LANES) {
        slim terms = {0};
        UNROLLED for (int i = 0; i < SLIM_LANES; i++)
            if (at + i < columns) terms[i] = single ? ((const float *)row)[at + i] : ((const double *)row)[at + i];
        terms *= weight;
        ADD_EXACTLY(slim, sums + at, errors_at, terms);
        UNROLLED for (int i = 0; i < SLIM_LANES; i++)
            if (at + i < columns) size += fabs(terms[i]);
    }
    return size;
}

INLINE double add_many(const void *row, const int single, ptrdiff_t columns, double weight, double *sums,
                       ptrdiff_t errors_at) {
    doubles sizes[STREAM_VECTORS] = {{0}};
    ptrdiff_t at = 0;
#define ADD_EIGHT(values)                                                     \
    UNROLLED for (int v = 0; v < STREAM_VECTORS; v++, at += WIDE_LANES) {     \
        const doubles terms = (values) * weight;                              \
        ADD_EXACTLY(doubles, sums + at, errors_at, terms);                    \
        sizes[v] += magnitude(terms);                                         \
    }
    while (at + STREAMS <= columns) ADD_EIGHT(ROW(at))
    if (at < columns)
        ADD_EIGHT(single ? widen_first((const float *)row + at, columns - at)
                         : load_first((const double *)row + at, columns - at))
    return total_streams(sizes);
}

INLINE void add_row(Change change, Tally *tally, const int sign, const int single, const ptrdiff_t columns,
                    ptrdiff_t errors_at) {
    if (!tally) return;
#define ADD(some) add_##some(change.values, single, columns, sign * change.weight, sums_of(tally), errors_at)
    count_row(tally, change.weight, columns < FEW_COLUMNS ? ADD(few) : ADD(many), sign);
#undef ADD
}

INLINE void move_rows_of(const Change *changes, ptrdiff_t count, const int single, const ptrdiff_t columns,
                         ptrdiff_t errors_at) {
    for (ptrdiff_t i = 0; i < count; i++) {
        const Change change = changes[i];
        add_row(change, change.source, -1, single, columns, errors_at);
        add_row(change, change.target, 1, single, columns, errors_at);
    }
}

/* For dense rows of float32 or float64. */
static void move_rows(const Change *changes, ptrdiff_t count, ValueType type, ptrdiff_t columns, ptrdiff_t errors_at) {
#define MOVE_ROWS(n)                                                    \
    if (type == FLOAT32) move_rows_of(changes, count, 1, n, errors_at); \
    else move_rows_of(changes, count, 0, n, errors_at)
    FOR_COLUMNS(MOVE_ROWS);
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

static double add_sparse(const double *values, const int32_t *columns, ptrdiff_t count, double weight, double *totals,
                         uint8_t *marks) {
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

/* For float64 values. A tally's marks start `marks_at` bytes into it. */
static void move_sparse_row(const Change *change, const int32_t *columns, ptrdiff_t length, ptrdiff_t marks_at) {
    UNROLLED for (int sign = -1; sign <= 1; sign += 2) {
        Tally *tally = sign < 0 ? change->source : change->target;
        if (!tally) continue;
        const double size = add_sparse(change->values, columns, length, sign * change->weight, sums_of(tally),
                                       (uint8_t *)tally + marks_at);
        count_row(tally, change->weight, size, sign);
    }
}

#endif
