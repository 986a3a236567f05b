/* Tiles that scan scores, bounds, labels and weights. All but the last are read and written in whole panels. */
#include "vector.h"

#define EACH_VECTOR UNROLLED for (int at = 0; at < PANEL; at += LANES)

/* For each undecided row i, lists at lists[i * k] the centres that its scores cannot rule out,
 * and leaves the least score of the rest in ranking->next. */
static void list_contenders(const float *scores, int first, int k, uint32_t undecided, Ranking *ranking,
                            int32_t *lists, int32_t *counts) {
    memset(counts, 0, PANEL * sizeof *counts);
    for (int at = 0; at < PANEL; at += LANES) {
        const uint32_t wanted = undecided >> at & first_bits(LANES);
        if (!wanted) continue;
        const floats high = load_floats(ranking->high + at), far = all_floats(INFINITY);
        floats rest = far;
        for (int j = 0; j < k; j++) {
            floats score = load_floats(scores + (ptrdiff_t)j * PANEL + at);
            rest = lesser(rest, floats_where_below(high, score, score, far));
            for (uint32_t bits = bits_at_most(score, high) & wanted; bits; bits &= bits - 1) {
                ptrdiff_t row = at + __builtin_ctz(bits);
                lists[row * k + counts[row]++] = first + j;
            }
        }
        /* A decided row's only contender is its label, so its value stays as it was. */
        store_floats(ranking->next + at, rest);
    }
}

/* For each row: the slot of the least of its k scores in `label`, and the second least score in `next`. */
static void rank_scores(const float *scores, int k, Ranking *ranking) {
    EACH_VECTOR {
        floats best = all_floats(INFINITY), next = best;
        ints label = {0};
        for (int j = 0; j < k; j++) {
            const floats score = load_floats(scores + (ptrdiff_t)j * PANEL + at);
            label = where_below(score, best, all_ints(j), label);
            next = lesser(next, greater(score, best));
            best = lesser(best, score);
        }
        store_ints(ranking->label + at, label);
        store_floats(ranking->next + at, next);
    }
}

/* For the scores in each of k slots: marks in closer[j] the rows that are within their limit, and
 * adds the most that they could gain to its run of PANEL sums. `weights` may be NULL. */
static void add_gains(const float *table, const int32_t *slots, int k, const float *limits, const float *weights,
                      float *gains, uint32_t *closer) {
    for (int j = 0; j < k; j++, gains += PANEL) {
        const float *scores = table + (ptrdiff_t)slots[j] * PANEL;
        uint32_t bits = 0;
        EACH_VECTOR {
            const floats zero = {0}, limit = load_floats(limits + at);
            floats score = greater(load_floats(scores + at), zero), gain = greater(limit - score, zero);
            if (weights) gain *= load_floats(weights + at);
            store_floats(gains + at, load_floats(gains + at) + gain);
            bits |= bits_at_most(score, limit) << at;
        }
        closer[j] = bits;
    }
}

/* A stored lower bound includes its group's travel so far, so it needs no update as centres move. */
INLINE floats stored_bound(floats score, float travel) {
    return (root(greater(score, (floats){0})) + travel) * ROUND_DOWN;
}

/* Stores each group's lower bound for a panel's rows, leaving out each row's own centre. */
static void group_bounds(const float *scores, int k, int group_size, const int32_t *labels,
                         const float *travel, float *table, ptrdiff_t stride) {
    for (int first = 0; first < k; first += group_size, travel++, table += stride) {
        int end = k - first < group_size ? k : first + group_size;
        EACH_VECTOR {
            floats least = all_floats(INFINITY);
            for (int j = first; j < end; j++) {
                ints own = load_ints(labels + at) == j;
                ints score = load_ints(scores + (ptrdiff_t)j * PANEL + at);
                least = lesser(least, (floats)((score & ~own) | ((ints)all_floats(INFINITY) & own)));
            }
            store_floats(table + at, stored_bound(least, *travel));
        }
    }
}

/* Turns `high` into an upper bound on the distance, and `next` into a stored lower bound. */
static void ranking_bounds(Ranking *ranking, float travel) {
    EACH_VECTOR {
        store_floats(ranking->high + at, root(load_floats(ranking->high + at)) * ROUND_UP);
        store_floats(ranking->next + at, stored_bound(load_floats(ranking->next + at), travel));
    }
}

static void grow_bounds(float *upper, const int32_t *labels, const float *moves, int k, ptrdiff_t count) {
    for (ptrdiff_t i = 0; i < count; i += LANES)
        store_floats(upper + i, (load_floats(upper + i) + look_up(moves, k, load_ints(labels + i))) * ROUND_UP);
}

/* Each row's least lower bound over all groups, as it stands now. */
static void least_bounds(const float *table, ptrdiff_t stride, const float *travel, int groups,
                         ptrdiff_t count, float *least) {
    for (ptrdiff_t i = 0; i < count; i += LANES)
        store_floats(least + i, load_floats(table + i) - travel[0]);
    for (int g = 1; g < groups; g++) {
        const float *bounds = table + g * stride, offset = travel[g];
        for (ptrdiff_t i = 0; i < count; i += LANES)
            store_floats(least + i, lesser(load_floats(least + i), load_floats(bounds + i) - offset));
    }
}

/* Lists each i where values[i] - offset <= limits[i]. */
static ptrdiff_t list_within(const float *values, float offset, const float *limits,
                             ptrdiff_t count, int32_t *ids) {
    ptrdiff_t listed = 0;
    for (ptrdiff_t i = 0; i < count; i += PANEL) {
        uint32_t bits = 0;
        EACH_VECTOR bits |= bits_at_most(load_floats(values + i + at) - offset, load_floats(limits + i + at)) << at;
        listed += list_bits(bits & first_bits(count - i), (int32_t)i, ids + listed);
    }
    return listed;
}

static ptrdiff_t list_changed(const int32_t *before, const int32_t *after, ptrdiff_t count,
                              int32_t *ids) {
    ptrdiff_t listed = 0;
    for (ptrdiff_t i = 0; i < count; i += PANEL) {
        uint32_t bits = 0;
        EACH_VECTOR bits |= bits_unequal(load_ints(before + i + at), load_ints(after + i + at)) << at;
        listed += list_bits(bits & first_bits(count - i), (int32_t)i, ids + listed);
    }
    return listed;
}

INLINE void widen_range(doubles values, doubles *least, doubles *least_positive, doubles *most, doubles *zeros) {
    *least = doubles_where(values < *least, values, *least);
    *least_positive = doubles_where((values > 0) & (values < *least_positive), values, *least_positive);
    *most = doubles_where(values > *most, values, *most);
    *zeros += values - values;
}

static Range range_of(const double *values, ptrdiff_t count) {
    Range range = {INFINITY, INFINITY, -INFINITY, 1};
    doubles least = all_doubles(INFINITY), least_positive = least, most = -least, zeros = {0};
    ptrdiff_t done = 0;
    for (; done + WIDE_LANES <= count; done += WIDE_LANES)
        widen_range(load_doubles(values + done), &least, &least_positive, &most, &zeros);
    for (; done < count; done++) widen_range(all_doubles(values[done]), &least, &least_positive, &most, &zeros);
    for (int lane = 0; lane < WIDE_LANES; lane++) {
        if (least[lane] < range.least) range.least = least[lane];
        if (least_positive[lane] < range.least_positive) range.least_positive = least_positive[lane];
        if (most[lane] > range.most) range.most = most[lane];
    }
    range.finite = total(zeros) == 0;
    return range;
}
