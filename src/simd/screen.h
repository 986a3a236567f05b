/* The fused distance-and-minimum tiles. Rows lie in the lanes, and each score is a lower bound
 * on a scaled squared distance. */
#include "narrow.h"

#define STRIP (2 * LANES)
#define EACH_HALF UNROLLED for (int half = 0; half < 2; half++)

/* Margins for float32 rounding: see "The screens" in docs/exactness.md. */
#define LENGTH_MARGIN 0x1p-18f
#define RELATIVE_MARGIN 0x1.1p-14f
#define COORDINATE_MARGIN 0x1p-31f

/* The running best two of a strip's rows. */
typedef struct {
    floats best[2], next[2];
    ints label[2];
    float *scores;
} Leaders;

INLINE void keep(const Leaders *leaders, int half, floats score, int centre) {
    if (leaders->scores) store_floats(leaders->scores + (ptrdiff_t)centre * PANEL + half * LANES, score);
}

INLINE void compare(Leaders *leaders, int half, floats score, int centre) {
    const floats best = leaders->best[half];
    leaders->next[half] = lesser(leaders->next[half], greater(best, score));
    leaders->label[half] = where_below(score, best, all_ints(centre), leaders->label[half]);
    leaders->best[half] = lesser(best, score);
}

INLINE void rank(Leaders *leaders, int half, floats score, int centre) {
    keep(leaders, half, score, centre);
    compare(leaders, half, score, centre);
}

/* A bound this large may involve a point that was pulled in, so it says nothing. */
INLINE floats unless_clamped(floats high) {
    return floats_where_below(high, all_floats(0x1p80f), high, all_floats(INFINITY));
}

INLINE void rank_square(Leaders *leaders, int half, floats square, floats margin, int centre) {
    keep(leaders, half, multiply_add(square, all_floats(1 - RELATIVE_MARGIN), margin), centre);
    compare(leaders, half, square, centre);
}

/* The rows stay in registers. */
INLINE void rank_short_rows(const int32_t *panel, const float *centres, int k, Leaders *leaders,
                            const floats margin[2], const int columns) {
    floats row[FEW_COLUMNS][2];
    EACH_HALF UNROLLED for (int c = 0; c < columns; c++) row[c][half] = load_floats(panel + c * STRIP + half * LANES);
    for (int j = 0; j < k; j++, centres += columns)
        EACH_HALF {
            floats gap = row[0][half] - centres[0], sum = gap * gap;
            UNROLLED for (int c = 1; c < columns; c++) {
                gap = row[c][half] - centres[c];
                sum = multiply_add(gap, gap, sum);
            }
            rank_square(leaders, half, sum, margin[half], j);
        }
}

/* The sums of a batch of centres stay in registers. */
INLINE void rank_long_rows(const int32_t *panel, const float *centres, int first, Leaders *leaders,
                           const floats margin[2], ptrdiff_t columns, const int batch) {
    floats sums[4][2] = {{{0}}};
    centres += first * columns;
    for (ptrdiff_t c = 0; c < columns; c++)
        UNROLLED for (int j = 0; j < batch; j++) EACH_HALF {
            const floats gap = load_floats(panel + c * STRIP + half * LANES) - centres[j * columns + c];
            sums[j][half] = multiply_add(gap, gap, sums[j][half]);
        }
    UNROLLED for (int j = 0; j < batch; j++)
        EACH_HALF rank_square(leaders, half, sums[j][half], margin[half], first + j);
}

/* A batch of very few centres would wait on its own sums, so the last two are evened out. */
INLINE int batch_size(int left, const int most) {
    return left >= 2 * most ? most : left > most ? (left + 1) / 2 : left;
}

INLINE void score_coordinates(const int32_t *panel, const float *centres, int k, Leaders *leaders,
                              floats high[2], const ptrdiff_t columns, const int few) {
    const floats shrink = all_floats(1 - RELATIVE_MARGIN);
    floats margin[2], squares[2] = {{0}};
    for (ptrdiff_t c = 0; c < columns; c++) EACH_HALF {
        const floats values = load_floats(panel + c * STRIP + half * LANES);
        squares[half] = multiply_add(values, values, squares[half]);
    }
    EACH_HALF margin[half] = -(squares[half] * COORDINATE_MARGIN + TINY);
    if (few) rank_short_rows(panel, centres, k, leaders, margin, (int)columns);
    for (int j = 0, batch; j < k && !few; j += batch) switch (batch = batch_size(k - j, 4)) {
#define RANK(n) case n: rank_long_rows(panel, centres, j, leaders, margin, columns, n); break
        RANK(1); RANK(2); RANK(3); RANK(4);
    }
    /* The margins keep the order, so only the best two need them. */
    EACH_HALF {
        leaders->best[half] = multiply_add(leaders->best[half], shrink, margin[half]);
        leaders->next[half] = multiply_add(leaders->next[half], shrink, margin[half]);
        high[half] = unless_clamped((leaders->best[half] - 2 * margin[half]) * (1 + 3 * RELATIVE_MARGIN));
    }
}

/* The law of cosines as base + c (c + slope * dot), where c is a centre's length. */
typedef struct {
    floats slope, base;
    floats cross_error, own_error; /* an upper bound lies cross_error * c + own_error above, and a little more */
} RowTerms;

INLINE RowTerms direction_terms(floats length, int32_t steps) {
    const float unit = (float)UNIT * UNIT;
    const floats square = length * length;
    return (RowTerms){length * (-2 / unit), square * (1 - LENGTH_MARGIN) - TINY, length * (4 * (float)steps / unit),
                      square * (2 * LENGTH_MARGIN) + 2 * TINY};
}

/* A sparse row's dot products count `gain` times. Where `sound` is zero they are dropped, as they may be NaN. */
typedef struct {
    RowTerms terms;
    floats gain;
    ints sound;
} SparseTerms;

INLINE SparseTerms sparse_terms(floats square, ints count, float unit) {
    const floats one = all_floats(1), far = all_floats((float)(FARTHEST * FARTHEST)), values = to_floats(count);
    /* A row rules nothing out if it has too many values for float32, or if its length leaves the range. */
    ints sound = (values < 0x1p19f) & (square < far);
    floats slack = (values + 8) * 0x1.1p-24f, gain = one;
    if (unit) {
        sound &= square >= 0x1p-80f;
        gain = unit / root(floats_where(sound, square, one)), square = one * unit * unit, slack *= 2;
    }
    square = floats_where(sound, square, far), slack = floats_where(sound, slack, one * 2);
    const floats margin = square * (slack + LENGTH_MARGIN) + TINY;
    return (SparseTerms){{all_floats(-2), square - margin, root(square) * slack * 4, margin * 2}, gain, sound};
}

INLINE floats low_from_dot(RowTerms row, floats dot, floats centre) {
    return multiply_add(multiply_add(dot, row.slope, centre * (1 - LENGTH_MARGIN)), centre, row.base);
}

INLINE floats high_from_low(RowTerms row, floats low, floats centre) {
    return unless_clamped(low + ((row.cross_error + centre * (2 * LENGTH_MARGIN)) * centre + row.own_error));
}

/* Rounding moves a direction by at most sqrt(columns) / 2 steps, and with float32's own, a dot product by this. */
INLINE int32_t dot_slack(ptrdiff_t columns) {
    return (int32_t)(UNIT * sqrt((double)columns) + (double)columns / 4) + 2048;
}

INLINE void score_directions(const int32_t *panel, ptrdiff_t words, const int32_t *centres,
                             ptrdiff_t stride, const float *lengths, int first, int32_t slack,
                             const RowTerms rows[2], Leaders *leaders, const int batch) {
    PairSums sums[BATCH][2];
    UNROLLED for (int j = 0; j < batch; j++) EACH_HALF sums[j][half] = pairs_from(slack);
    centres += first * stride;
    for (ptrdiff_t w = 0; w < words; w++) {
        ints row[2] = {load_ints(panel + w * STRIP), load_ints(panel + w * STRIP + LANES)};
        UNROLLED for (int j = 0; j < batch; j++) {
            ints centre = all_ints(centres[j * stride + w]);
            EACH_HALF sums[j][half] = add_pairs(sums[j][half], row[half], centre);
        }
    }
    UNROLLED for (int j = 0; j < batch; j++) EACH_HALF {
        floats dot = to_floats(pair_totals(sums[j][half]));
        rank(leaders, half, low_from_dot(rows[half], dot, all_floats(lengths[first + j])), first + j);
    }
}

INLINE floats of_rows(const float *values, const int32_t *ids, int half) {
    ids += half * LANES;
    return look_up(values + ids[0], ids[LANES - 1] - ids[0] + 1, load_ints(ids) - ids[0]);
}

INLINE void score_by_angle(const Narrow *rows, const int32_t *ids, const int32_t *panel,
                           const Narrow *centres, int first, int k, int32_t steps, Leaders *leaders,
                           floats high[2]) {
    const float *lengths = centres->lengths + first;
    RowTerms terms[2];
    if (rows->kind == DOTS) {
        SparseTerms sparse[2];
        EACH_HALF {
            /* These rows are a panel's own, so they lie in order. */
            const ptrdiff_t at = ids[0] + half * LANES;
            sparse[half] = sparse_terms(load_floats(rows->lengths + at), load_ints(rows->terms + at), rows->unit);
            terms[half] = sparse[half].terms;
        }
        for (int j = 0; j < k; j++) EACH_HALF {
            floats dot = (floats)(load_ints(panel + (ptrdiff_t)j * STRIP + half * LANES) & sparse[half].sound);
            dot = multiply_add(dot, sparse[half].gain, terms[half].cross_error / 4);
            rank(leaders, half, low_from_dot(terms[half], dot, all_floats(lengths[j])), j);
        }
    } else {
        const ptrdiff_t words = (rows->columns + 1) / 2, stride = centres->stride;
        const int32_t *directions = centres->words + first * stride;
        EACH_HALF terms[half] = direction_terms(of_rows(rows->lengths, ids, half), steps);
        for (int j = 0, batch; j < k; j += batch) {
            batch = batch_size(k - j, BATCH);
#define SCORE(n) case n: score_directions(panel, words, directions, stride, lengths, j, steps, terms, leaders, n); break
            switch (batch) {
                SCORE(1); SCORE(2); SCORE(3); SCORE(4);
#if BATCH == 8
                SCORE(5); SCORE(6); SCORE(7); SCORE(8);
#endif
            }
        }
    }
    EACH_HALF high[half] = high_from_low(terms[half], leaders->best[half], look_up(lengths, k, leaders->label[half]));
}

/* Turns a strip of rows on its side, and asks for the rows that come a panel later. */
INLINE void fill_strip(const Narrow *rows, const int32_t *ids, const int32_t *later, ptrdiff_t words, int32_t *panel) {
    size_t starts[STRIP], later_starts[STRIP];
    for (int i = 0; i < STRIP; i++) starts[i] = (size_t)(uint32_t)ids[i] * (uint32_t)rows->stride;
    for (int i = 0; i < STRIP && later; i++) later_starts[i] = (size_t)(uint32_t)later[i] * (uint32_t)rows->stride;
    const int32_t *from = rows->words;
    EACH_HALF for (ptrdiff_t w = 0; w < words; w += 4) {
        /* Compilers would keep the starts in vector registers, which are slower to read than memory. */
        __asm__("" : "+m"(starts), "+m"(later_starts));
        if (later && (w % 16 == 0 || w + 4 >= words) && words > 4)
            UNROLLED for (int i = 0; i < LANES; i++)
                __builtin_prefetch(from + w + (w % 16 ? 3 : 0) + later_starts[half * LANES + i]);
        ints turned[4];
        transpose_words(from + w, starts + half * LANES, turned);
        UNROLLED for (int i = 0; i < 4; i++) store_ints(panel + (w + i) * STRIP + half * LANES, turned[i]);
    }
}

/* Likewise for adjacent rows of COORDINATES, whose starts are constants. */
INLINE void fill_adjacent_strip(const int32_t *from, int32_t *panel, const int columns) {
    size_t starts[LANES];
    UNROLLED for (int i = 0; i < LANES; i++) starts[i] = (size_t)i * columns;
    EACH_HALF UNROLLED for (int w = 0; w < columns; w += 4) {
        ints turned[4];
        transpose_words(from + half * LANES * columns + w, starts, turned);
        UNROLLED for (int i = 0; i < 4; i++)
            if (w + i < columns) store_ints(panel + (w + i) * STRIP + half * LANES, turned[i]);
    }
}

/* The rows are COORDINATES of this many `columns`, where FEW_COLUMNS stands for any more; or with 0, another kind. */
INLINE uint32_t screen_strips(const Narrow *rows, const int32_t *ids, ptrdiff_t count, const Narrow *centres, int first,
                              int k, int32_t *panel, float *scores, Ranking *out, const int columns) {
    const NarrowKind kind = columns ? COORDINATES : rows->kind;
    const int few = columns && columns < FEW_COLUMNS;
    const ptrdiff_t words = few ? columns : columns ? rows->columns : kind == DOTS ? k : (rows->columns + 1) / 2;
    const int32_t steps = kind == DIRECTIONS ? dot_slack(rows->columns) : 0;
    /* The CPU fetches short rows ahead by itself, unless they are far apart. */
    const int look_ahead = kind == DIRECTIONS && count >= 2 * PANEL && (words > 16 || ids[PANEL] - ids[0] > 2 * PANEL);
    const int adjacent = few && count >= PANEL && ids[PANEL - 1] - ids[0] == PANEL - 1;
    int32_t padded[PANEL];
    if (count < PANEL) {
        for (int i = 0; i < PANEL; i++) padded[i] = ids[i < count ? i : count - 1];
        ids = padded;
    }
    uint32_t undecided = 0;
    for (int done = 0; done < PANEL && done < count; done += STRIP) {
        const floats far = all_floats(INFINITY);
        Leaders leaders = {{far, far}, {far, far}, {{0}, {0}}, scores ? scores + done : NULL};
        floats high[2] = {far, far};
        if (adjacent)
            fill_adjacent_strip(rows->words + ((ptrdiff_t)ids[0] + done) * columns, panel, columns);
        else
            fill_strip(rows, ids + done, look_ahead ? ids + done + PANEL : NULL, words, panel);
        if (columns)
            score_coordinates(panel, (const float *)centres->words + first * words, k, &leaders, high, words, few);
        else
            score_by_angle(rows, ids + done, panel, centres, first, k, steps, &leaders, high);
        if (out) EACH_HALF {
            int at = done + half * LANES;
            store_ints(out->label + at, leaders.label[half] + first);
            store_floats(out->low + at, leaders.best[half]);
            store_floats(out->high + at, high[half]);
            store_floats(out->next + at, leaders.next[half]);
            undecided |= bits_at_most(leaders.next[half], high[half]) << at;
        }
    }
    return undecided & first_bits(count);
}

/* A function for each, as in one large function GCC spills the running best on AVX2. */
#define DEFINE_SCREEN(n)                                                                                          \
    static __attribute__((noinline)) uint32_t scores_##n(const Narrow *rows, const int32_t *ids, ptrdiff_t count, \
                                                         const Narrow *centres, int first, int k, int32_t *panel, \
                                                         float *scores) {                                         \
        if (!scores) __builtin_unreachable();                                                                     \
        return screen_strips(rows, ids, count, centres, first, k, panel, scores, NULL, n);                        \
    }                                                                                                             \
    static uint32_t screen_##n(const Narrow *rows, const int32_t *ids, ptrdiff_t count, const Narrow *centres,    \
                               int first, int k, int32_t *panel, float *scores, Ranking *out) {                   \
        if (!out) return scores_##n(rows, ids, count, centres, first, k, panel, scores);                          \
        return screen_strips(rows, ids, count, centres, first, k, panel, scores, out, n);                         \
    }
DEFINE_SCREEN(0) DEFINE_SCREEN(1) DEFINE_SCREEN(2) DEFINE_SCREEN(3)
DEFINE_SCREEN(4) DEFINE_SCREEN(5) DEFINE_SCREEN(6) DEFINE_SCREEN(7) DEFINE_SCREEN(8)

/* Ranks centres first .. first + k for the first PANEL of the `count` rows that `ids` names, rising, and
 * returns a bit for each row whose best two are too close to call. `panel` is scratch for PANEL
 * narrow rows. Unless it is NULL, `scores` gets k runs of PANEL lower bounds; then `out` may be NULL. */
static uint32_t screen(const Narrow *rows, const int32_t *ids, ptrdiff_t count, const Narrow *centres, int first, int k,
                       int32_t *panel, float *scores, Ranking *out) {
    static __typeof__(screen) *const by_columns[FEW_COLUMNS + 1] = {screen_0, screen_1, screen_2, screen_3, screen_4,
                                                                    screen_5, screen_6, screen_7, screen_8};
    const ptrdiff_t columns = rows->kind != COORDINATES ? 0 : rows->columns < FEW_COLUMNS ? rows->columns : FEW_COLUMNS;
    return by_columns[columns](rows, ids, count, centres, first, k, panel, scores, out);
}

/* Bounds for row ids[i] and centre labels[i], both DIRECTIONS. Columns lie in the lanes here, so
 * the centres must be padded with zeros to whole vectors. Writes whole vectors of results. */
static void screen_pairs(const Narrow *rows, const int32_t *ids, const Narrow *centres,
                         const int32_t *labels, ptrdiff_t count, float *low, float *high) {
    const ptrdiff_t words = (rows->columns + 1) / 2;
    const int32_t steps = dot_slack(rows->columns);
    for (ptrdiff_t done = 0; done < count; done += LANES) {
        int32_t dots[LANES] = {0};
        float row_lengths[LANES] = {0}, centre_lengths[LANES] = {0};
        for (int at = 0; at < LANES && done + at < count; at += 4) {
            const int32_t *row[4], *centre[4];
            PairSums sums[4];
            UNROLLED for (int i = 0; i < 4; i++) {
                ptrdiff_t pair = done + at + i < count ? done + at + i : done;
                row[i] = rows->words + ids[pair] * rows->stride;
                centre[i] = centres->words + labels[pair] * centres->stride;
                row_lengths[at + i] = rows->lengths[ids[pair]];
                centre_lengths[at + i] = centres->lengths[labels[pair]];
                sums[i] = pairs_from(0);
            }
            for (ptrdiff_t w = 0; w < words; w += LANES)
                UNROLLED for (int i = 0; i < 4; i++)
                    sums[i] = add_pairs(sums[i], load_ints(row[i] + w), load_ints(centre[i] + w));
            UNROLLED for (int i = 0; i < 4; i++) dots[at + i] = total_ints(pair_totals(sums[i]));
        }
        const RowTerms terms = direction_terms(load_floats(row_lengths), steps);
        const floats centre = load_floats(centre_lengths);
        const floats bound = low_from_dot(terms, to_floats(load_ints(dots) + steps), centre);
        store_floats(low + done, bound);
        store_floats(high + done, high_from_low(terms, bound, centre));
    }
}
