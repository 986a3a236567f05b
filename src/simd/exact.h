/* Float64 tiles. Each adds in eight fixed streams, with no fused multiply, so levels agree. */
#ifndef KMEANS_C_EXACT_H
#define KMEANS_C_EXACT_H

#include "vector.h"

#define STREAMS FEW_COLUMNS
#define STREAM_VECTORS (STREAMS / WIDE_LANES)

/* Calls `run(columns)`, with a constant if they are few, so that its loops unroll. */
#define FOR_COLUMNS(run)                                                         \
    switch (columns) {                                                           \
    case 1: run(1); break; case 2: run(2); break; case 3: run(3); break;         \
    case 4: run(4); break; case 5: run(5); break; case 6: run(6); break;         \
    case 7: run(7); break;                                                       \
    default: if (columns < FEW_COLUMNS) __builtin_unreachable(); run(columns);   \
    }

INLINE doubles fold_streams(doubles streams[STREAM_VECTORS]) {
    UNROLLED for (int half = STREAM_VECTORS / 2; half; half /= 2)
        UNROLLED for (int v = 0; v < half; v++) streams[v] += streams[v + half];
    return streams[0];
}

INLINE double total_streams(doubles streams[STREAM_VECTORS]) { return total(fold_streams(streams)); }

#define ROW(at) (single ? load_widened((const float *)row + (at)) : load_doubles((const double *)row + (at)))

/* For at least FEW_COLUMNS columns, of float32 if `single`. A centre that is NULL at compile time is the origin. */
INLINE doubles squares_from(const void *row, const int single, const double *centre, ptrdiff_t columns) {
#define GAP(at) (centre ? ROW(at) - load_doubles(centre + (at)) : ROW(at))
    doubles streams[STREAM_VECTORS] = {{0}};
    ptrdiff_t done = 0, last = columns - STREAMS;
    for (; done < last; done += STREAMS)
        UNROLLED for (int v = 0; v < STREAM_VECTORS; v++) {
            ptrdiff_t at = done + v * WIDE_LANES;
            doubles gap = GAP(at);
            streams[v] += gap * gap;
        }
    /* The last eight columns overlap those already counted. */
    UNROLLED for (int v = 0; v < STREAM_VECTORS; v++) {
        ptrdiff_t at = last + v * WIDE_LANES;
        doubles gap = drop_first(GAP(at), done - at);
        streams[v] += gap * gap;
    }
    return fold_streams(streams);
}

/* The dense reference distance. */
static inline double squared_distance(const double *row, const double *centre, ptrdiff_t columns) {
    if (!centre) __builtin_unreachable();
    return total(squares_from(row, 0, centre, columns));
}

INLINE void own_squares_of(const char *rows, const int single, const ptrdiff_t *picks, ptrdiff_t count,
                           ptrdiff_t columns, const double *centres, const int32_t *labels, double *out) {
#define START(i) (rows + (picks ? picks[i] : (i)) * bytes)
#define CENTRE(i) (centres + (labels ? labels[i] * columns : 0))
    const ptrdiff_t bytes = columns * (single ? 4 : 8);
    ptrdiff_t i = 0;
    if (!centres) __builtin_unreachable();
    for (; columns >= FEW_COLUMNS && i + WIDE_LANES <= count; i += WIDE_LANES) {
        doubles parts[WIDE_LANES];
        UNROLLED for (int r = 0; r < WIDE_LANES; r++)
            parts[r] = squares_from(START(i + r), single, CENTRE(i + r), columns);
        store_doubles(out + i, total_each(parts));
    }
    for (; i < count; i++) {
        const void *start = START(i);
        if (columns >= FEW_COLUMNS) {
            out[i] = total(squares_from(start, single, CENTRE(i), columns));
            continue;
        }
        double row[FEW_COLUMNS];
        for (int c = 0; c < columns; c++) row[c] = single ? ((const float *)start)[c] : ((const double *)start)[c];
        out[i] = short_distance(row, CENTRE(i), columns);
    }
}

/* That distance from each of `count` rows, of float32 or float64, to its own centre or else the first.
 * Without `picks`, the rows are adjacent. */
static void own_squares(const void *rows, ValueType type, const ptrdiff_t *picks, ptrdiff_t count, ptrdiff_t columns,
                        const double *centres, const int32_t *labels, double *out) {
#define OWN_SQUARES(n)                                                                   \
    if (type == FLOAT32) own_squares_of(rows, 1, picks, count, n, centres, labels, out); \
    else own_squares_of(rows, 0, picks, count, n, centres, labels, out)
    if (columns > STREAMS && columns <= 2 * STREAMS) {
        OWN_SQUARES(columns);
    } else FOR_COLUMNS(OWN_SQUARES);
}

INLINE double many_squares(const void *row, const int single, ptrdiff_t count) {
    /* One set of streams would wait on its own additions. */
    doubles streams[4][STREAM_VECTORS] = {{{0}}};
    ptrdiff_t at = 0;
    while (count - at >= 5 * STREAMS)
        UNROLLED for (int set = 0; set < 4; set++)
            UNROLLED for (int v = 0; v < STREAM_VECTORS; v++, at += WIDE_LANES) streams[set][v] += ROW(at) * ROW(at);
    UNROLLED for (int v = 0; v < STREAM_VECTORS; v++)
        streams[0][v] = (streams[0][v] + streams[1][v]) + (streams[2][v] + streams[3][v]);
    const void *rest = (const char *)row + at * (single ? 4 : 8);
    return total_streams(streams[0]) + total(squares_from(rest, single, NULL, count - at));
}

INLINE double sum_squares(const double *values, ptrdiff_t count) {
    double sum = 0;
    if (count < STREAMS) {
        for (ptrdiff_t i = 0; i < count; i++) sum += values[i] * values[i];
        return sum;
    }
    return count < MANY_COLUMNS ? total(squares_from(values, 0, NULL, count)) : many_squares(values, 0, count);
}

static double squared_norm(const double *values, ptrdiff_t count) { return sum_squares(values, count); }

/* For at least a vector of values. */
INLINE void scale_vectors(const void *row, const int single, ptrdiff_t count, double factor, double *out) {
    const ptrdiff_t last = count - WIDE_LANES;
    const doubles tail = ROW(last) * factor;
    for (ptrdiff_t i = 0; i < last; i += WIDE_LANES) store_doubles(out + i, ROW(i) * factor);
    store_doubles(out + last, tail);
}

INLINE void scale_row(const double *values, ptrdiff_t count, double factor, double *out) {
    if (count >= WIDE_LANES) scale_vectors(values, 0, count, factor, out);
    else
        UNROLLED for (int i = 0; i < WIDE_LANES - 1; i++)
            if (i < count) out[i] = values[i] * factor;
}

INLINE int is_moderate(double square) { return square > 0x1p-800 && square < 0x1p800; }

/* Scales a row to unit length; `out` may be the row itself. Zeros stay, and infinity gives NaN. */
static void to_unit(const double *values, ptrdiff_t count, double *out) {
    double square = sum_squares(values, count);
    if (!is_moderate(square)) {
        scale_row(values, count, square < 1 ? 0x1p600 : 0x1p-600, out);
        values = out;
        square = squared_norm(values, count);
    }
    scale_row(values, count, square == 0 ? 0 : 1 / sqrt(square), out);
}

/* The same for MANY_COLUMNS or more of float32, whose squares are always moderate. */
static void singles_to_unit(const float *values, ptrdiff_t count, double *out) {
    const double square = many_squares(values, 1, count);
    scale_vectors(values, 1, count, square == 0 ? 0 : 1 / sqrt(square), out);
}

INLINE void rows_to_unit(const double *const *rows, ptrdiff_t count, ptrdiff_t columns, double *out) {
    for (ptrdiff_t done = 0; done < count; done += WIDE_LANES, out += WIDE_LANES * columns) {
        doubles squares = all_doubles(1), parts[WIDE_LANES];
        if (columns >= FEW_COLUMNS && done + WIDE_LANES <= count) {
            UNROLLED for (int i = 0; i < WIDE_LANES; i++) parts[i] = squares_from(rows[done + i], 0, NULL, columns);
            squares = total_each(parts);
        } else {
            UNROLLED for (int i = 0; i < WIDE_LANES; i++)
                if (done + i < count) squares[i] = sum_squares(rows[done + i], columns);
        }
        const doubles factors = 1 / root_wide(squares);
        UNROLLED for (int i = 0; i < WIDE_LANES; i++)
            if (done + i >= count) break;
            else if (is_moderate(squares[i])) scale_row(rows[done + i], columns, factors[i], out + i * columns);
            else to_unit(rows[done + i], columns, out + i * columns);
    }
}

/* The same for up to GROUP rows of under MANY_COLUMNS, which share their roots and divisions. They go to `out` as one
 * table. */
static void group_to_unit(const double *const *rows, ptrdiff_t count, ptrdiff_t columns, double *out) {
#define TO_UNIT(n) rows_to_unit(rows, count, n, out)
    /* In a copy of their own, rows of two vectors meet no loop. */
    if (columns > STREAMS && columns <= 2 * STREAMS) TO_UNIT(columns);
    else FOR_COLUMNS(TO_UNIT);
}

#endif
