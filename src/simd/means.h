/* Passes over one centre, eight columns at a time. As in exact.h, every level gives the same bits. */
#include <float.h>

#include "sums.h"

/* The lowest bit of each byte that has any. */
INLINE uint64_t used_bytes(uint64_t word) {
    UNROLLED for (int shift = 4; shift; shift /= 2) word |= word >> shift;
    return word & 0x0101010101010101u;
}

/* Calls `visit(at, count)` on each eight columns, and on the rest. If `sparse`, it skips those eights whose byte is
 * zero in `wanted`, which is an expression for the 64 columns from `first`. */
#define EACH_EIGHT(columns, sparse, wanted, visit)                                                   \
    do {                                                                                             \
        const ptrdiff_t whole = columns - columns % STREAMS;                                         \
        for (ptrdiff_t first = 0; first < whole; first += sparse ? 64 : STREAMS) {                   \
            uint64_t eights = sparse ? used_bytes(wanted) : 1;                                       \
            if (sparse && whole - first < 64) eights &= ((uint64_t)1 << (whole - first)) - 1;        \
            for (; eights; eights &= eights - 1) visit(first + __builtin_ctzll(eights), STREAMS);    \
        }                                                                                            \
        if (whole < columns) visit(whole, columns % STREAMS);                                        \
    } while (0)
#define EACH_VECTOR_OF(count) \
    UNROLLED for (int v = 0, done = 0; v < STREAM_VECTORS; v++, done += WIDE_LANES) if (done < count)

static void mark_nonzeros(const double *values, ptrdiff_t count, uint64_t *bits) {
    for (ptrdiff_t first = 0; first < count; first += 64) {
        uint64_t word = 0;
        if (first + 64 <= count)
            for (int i = 0; i < 64; i += WIDE_LANES)
                word |= (uint64_t)bits_nonzero(load_doubles(values + first + i)) << i;
        else
            for (int i = 0; first + i < count; i++) word |= (uint64_t)(values[first + i] != 0) << i;
        bits[first / 64] = word;
    }
}

typedef struct {
    doubles sums[STREAM_VECTORS], errors[STREAM_VECTORS];
    longs nonzeros;
} Census;

INLINE void count_eight(double *values, ptrdiff_t count, double factor, Census *census) {
    EACH_VECTOR_OF(count) {
        const doubles value = load_first(values + done, count - done) * factor, square = value * value;
        const doubles before = census->sums[v], after = census->sums[v] = before + square;
        if (factor != 1) store_first(values + done, value, count - done);
        census->errors[v] += LOST(before, square, after);
        census->nonzeros -= value != 0;
    }
}

/* For values that are zero outside `support`: multiplies them by `factor`, unless that is 1. Returns how many are not
 * zero then, and in `norm` the sum of their squares and what rounding took from it. */
static ptrdiff_t sparse_norm(double *values, ptrdiff_t count, const uint64_t *support, double factor, double norm[2]) {
    Census census = {{{0}}, {{0}}, {0}};
#define COUNT(at, some) count_eight(values + (at), some, factor, &census)
    EACH_EIGHT(count, 1, support[first / 64], COUNT);
    double sum = 0, error = 0;
    ptrdiff_t nonzeros = 0;
    UNROLLED for (int i = 0; i < STREAMS; i++) {
        const double before = sum, term = census.sums[i / WIDE_LANES][i % WIDE_LANES];
        sum += term;
        error += LOST(before, term, sum) + census.errors[i / WIDE_LANES][i % WIDE_LANES];
        nonzeros += i < WIDE_LANES ? census.nonzeros[i % WIDE_LANES] : 0;
    }
    norm[0] = sum, norm[1] = error;
    return nonzeros;
}

INLINE doubles load_totals(const Totals *totals, const int sparse, ptrdiff_t at, ptrdiff_t count) {
    if (sparse) {
        const double *pairs = totals->sums + 2 * at;
        return add_neighbours(load_first(pairs, 2 * count), load_first(pairs + WIDE_LANES, 2 * count - WIDE_LANES));
    }
    const double *sums = totals->sums + at;
    doubles sum = load_first(sums, count), error = load_first(sums + totals->errors_at, count);
    for (ptrdiff_t stripe = 1; stripe < totals->stripes; stripe++) {
        sums += totals->stripe_stride;
        const doubles before = sum, term = load_first(sums, count);
        sum += term;
        error = (error + LOST(before, term, sum)) + load_first(sums + totals->errors_at, count);
    }
    return sum + error;
}

static void store_totals(const Totals *totals, double *out) {
    for (ptrdiff_t at = 0, left = totals->columns; left > 0; at += WIDE_LANES, left -= WIDE_LANES)
        store_first(out + at, load_totals(totals, totals->marks != NULL, at, left), left);
}

INLINE uint64_t marks_from(const Totals *totals, ptrdiff_t first) {
    uint64_t word;
    memcpy(&word, totals->marks + first / STREAMS, sizeof word);
    return word;
}

INLINE void multiply_eight(const Totals *totals, const int sparse, double unit, const double *centre, ptrdiff_t at,
                           ptrdiff_t count, doubles streams[3][STREAM_VECTORS]) {
    EACH_VECTOR_OF(count) {
        const doubles mean = load_totals(totals, sparse, at + done, count - done) * unit;
        streams[0][v] += mean * mean;
        if (!centre) continue;
        const doubles value = load_first(centre + at + done, count - done);
        streams[1][v] += mean * value;
        streams[2][v] += value * value;
    }
}

/* For the mean that is `unit` times the totals. With a NULL centre, only `mean` is worked out. */
static Products mean_products(const Totals *given, double unit, const double *centre, const uint64_t *support) {
    const Totals totals = *given;
    doubles streams[3][STREAM_VECTORS] = {{{0}}};
#define SPARSE(at, count) multiply_eight(&totals, 1, unit, centre, at, count, streams)
#define DENSE(at, count) multiply_eight(&totals, 0, unit, centre, at, count, streams)
    if (totals.marks) EACH_EIGHT(totals.columns, 1, marks_from(&totals, first) | support[first / 64], SPARSE);
    else EACH_EIGHT(totals.columns, 0, 0, DENSE);
#undef SPARSE
#undef DENSE
    return (Products){total_streams(streams[0]), total_streams(streams[1]), total_streams(streams[2])};
}

INLINE void move_eight(const Totals *totals, const int sparse, Aim aim, double *centre, uint8_t *support, ptrdiff_t at,
                       ptrdiff_t count, doubles streams[4][STREAM_VECTORS]) {
    uint32_t summed = 0, kept = 0;
    EACH_VECTOR_OF(count) {
        const doubles total = load_totals(totals, sparse, at + done, count - done), mean = total / aim.mass;
        const doubles old = load_first(centre + at + done, count - done);
        doubles goal = aim.overshoot ? (mean + aim.overshoot * (mean - old)) * aim.shrink : mean;
        if (aim.single) goal = round_to_floats(goal);
        /* A move within the mean's own rounding would make identical rows hop between twin centres. */
        const longs stays = magnitude(goal - old) < 2 * DBL_EPSILON * magnitude(old);
        goal = doubles_where(stays, old, goal);
        store_first(centre + at + done, goal, count - done);
        streams[0][v] += (goal - old) * (goal - old);
        streams[1][v] += (doubles)((longs)((old - mean) * (old - mean)) & ~stays);
        streams[2][v] += (doubles)((longs)((goal - mean) * (goal - mean)) & ~stays);
        const doubles reach = !sparse && aim.origin ? mean - load_first(aim.origin + at + done, count - done) : mean;
        streams[3][v] += reach * reach;
        summed |= bits_nonzero(total);
        kept |= bits_nonzero(goal) << done;
    }
    if (!sparse) return;
    totals->marks[at / STREAMS] = summed != 0;
    support[at / STREAMS] |= (uint8_t)kept;
}

/* Moves a centre to the mean of the totals, or past it. A sparse one gets the bits of its new columns in `support`. */
static Shift move_centre(const Totals *given, const Aim *target, double *centre, uint64_t *support) {
    const Totals totals = *given;
    const Aim aim = *target;
    doubles streams[4][STREAM_VECTORS] = {{{0}}};
#define SPARSE(at, count) move_eight(&totals, 1, aim, centre, (uint8_t *)support, at, count, streams)
#define DENSE(at, count) move_eight(&totals, 0, aim, centre, NULL, at, count, streams)
    if (totals.marks) EACH_EIGHT(totals.columns, 1, marks_from(&totals, first) | support[first / 64], SPARSE);
    else EACH_EIGHT(totals.columns, 0, 0, DENSE);
#undef SPARSE
#undef DENSE
    return (Shift){total_streams(streams[0]), total_streams(streams[1]), total_streams(streams[2]),
                   total_streams(streams[3])};
}
