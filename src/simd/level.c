/* One level's table. The build compiles this file once for each instruction set, named by LEVEL. */
#include "exact.h"
#include "means.h"
#include "narrow.h"
#include "scan.h"
#include "screen.h"
#include "sparse.h"
#include "sums.h"
#include "transform.h"
#include "widen.h"

#define DEFINE_LEVEL(level)                       \
    const Tiles tiles_##level = {                 \
        .name = #level,                           \
        .lanes = LANES,                           \
        .widen = widen,                           \
        .squared_distance = squared_distance,     \
        .own_squares = own_squares,               \
        .squared_norm = squared_norm,             \
        .to_unit = to_unit,                       \
        .singles_to_unit = singles_to_unit,       \
        .group_to_unit = group_to_unit,           \
        .move_rows = move_rows,                   \
        .move_sparse_row = move_sparse_row,       \
        .mark_nonzeros = mark_nonzeros,           \
        .sparse_norm = sparse_norm,               \
        .store_totals = store_totals,             \
        .mean_products = mean_products,           \
        .move_centre = move_centre,               \
        .offset = offset,                         \
        .to_directions = to_directions,           \
        .clamp_length = clamp_length,             \
        .narrow_dots = narrow_dots,               \
        .screen = screen,                         \
        .screen_pairs = screen_pairs,             \
        .list_contenders = list_contenders,       \
        .rank_scores = rank_scores,               \
        .add_gains = add_gains,                   \
        .group_bounds = group_bounds,             \
        .ranking_bounds = ranking_bounds,         \
        .grow_bounds = grow_bounds,               \
        .least_bounds = least_bounds,             \
        .list_within = list_within,               \
        .list_changed = list_changed,             \
        .range_of = range_of,                     \
        .distance_table = distance_table,         \
        .add_single_squares = add_single_squares, \
        .sparse_dots = sparse_dots,               \
        .add_both_ways = add_both_ways,           \
    }
#define EXPAND_LEVEL(level) DEFINE_LEVEL(level)

EXPAND_LEVEL(LEVEL);
