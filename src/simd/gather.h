/* Vectors of values that lie scattered in a table. They are quickest at 256 bits, and without gather instructions. */
#ifndef KMEANS_C_GATHER_H
#define KMEANS_C_GATHER_H

#include "vector.h"

#define SLIM_LANES (LANES == 4 ? 2 : 4)

typedef double slim __attribute__((vector_size(8 * SLIM_LANES)));
typedef int64_t slim_longs __attribute__((vector_size(8 * SLIM_LANES)));
typedef float slim_floats __attribute__((vector_size(8 * SLIM_LANES)));
typedef double two __attribute__((vector_size(16), aligned(8), may_alias));
typedef double run_of_two __attribute__((aligned(4), may_alias)); /* floats */
typedef int32_t four_ints __attribute__((vector_size(16)));
typedef float quad __attribute__((vector_size(16)));
DEFINE_ACCESS(quad, float)
DEFINE_ACCESS(slim, double)
DEFINE_ACCESS(slim_floats, float)

static const int32_t KEPT_WORDS[24] = {0,  0,  0,  0,  0,  0,  0,  0,  -1, -1, -1, -1,
                                       -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};

/* Each zeroes the first `count` 32-bit words; count is from -8 to 8. */
INLINE slim drop_slim_words(slim v, ptrdiff_t count) {
    return (slim)((slim_longs)v & (slim_longs)load_slim(KEPT_WORDS + 8 - count));
}

INLINE quad drop_first_of_quad(quad v, ptrdiff_t count) {
    return (quad)((four_ints)v & (four_ints)load_quad(KEPT_WORDS + 8 - count));
}

/* Zeroes the others instead. */
INLINE quad keep_of_quad(quad v, ptrdiff_t count) {
    return (quad)((four_ints)v & ~(four_ints)load_quad(KEPT_WORDS + 8 - count));
}

#if LANES == 4

INLINE quad round_four(const double *from, double scale) {
    const doubles low = load_doubles(from) * scale, high = load_doubles(from + 2) * scale;
#ifdef X86
    return _mm_movelh_ps(_mm_cvtpd_ps(low), _mm_cvtpd_ps(high));
#else
    return vcvt_high_f32_f64(vcvt_f32_f64(low), high);
#endif
}

/* The first four lanes, and the last four. */
INLINE slim_floats join(quad first, quad last) { return (void)last, first; }

/* Lane i of `firsts` and `seconds` is pair at[i] of the table. */
INLINE void gather_pairs(const double *table, const size_t *at, slim *firsts, slim *seconds) {
    const two a = ((const two *)table)[at[0]], b = ((const two *)table)[at[1]];
    *firsts = (slim){a[0], b[0]}, *seconds = (slim){a[1], b[1]};
}

INLINE void scatter_pairs(double *table, const size_t *at, slim firsts, slim seconds) {
    ((two *)table)[at[0]] = (two){firsts[0], seconds[0]};
    ((two *)table)[at[1]] = (two){firsts[1], seconds[1]};
}

INLINE slim_floats gather_runs(const run_of_two *table, const int32_t *at) {
    return (slim_floats)(slim){table[at[0]], table[at[1]]};
}

/* Each lane of one half, twice. */
INLINE slim_floats doubled(slim_floats v, const int half) {
    return (slim_floats){v[2 * half], v[2 * half], v[2 * half + 1], v[2 * half + 1]};
}

/* Adds the vector's quads. */
INLINE quad fold(slim_floats v) { return v; }

#define multiply_add_quad multiply_add
#define multiply_add_slim_floats multiply_add

#else

INLINE quad round_four(const double *from, double scale) { return _mm256_cvtpd_ps(load_slim(from) * scale); }
INLINE slim_floats join(quad first, quad last) { return _mm256_set_m128(last, first); }

INLINE void gather_pairs(const double *table, const size_t *at, slim *firsts, slim *seconds) {
    const two *pairs = (const two *)table;
    const slim even = _mm256_set_m128d(pairs[at[2]], pairs[at[0]]), odd = _mm256_set_m128d(pairs[at[3]], pairs[at[1]]);
    *firsts = _mm256_unpacklo_pd(even, odd), *seconds = _mm256_unpackhi_pd(even, odd);
}

INLINE void scatter_pairs(double *table, const size_t *at, slim firsts, slim seconds) {
    two *pairs = (two *)table;
    const slim even = _mm256_unpacklo_pd(firsts, seconds), odd = _mm256_unpackhi_pd(firsts, seconds);
    pairs[at[0]] = _mm256_castpd256_pd128(even), pairs[at[2]] = _mm256_extractf128_pd(even, 1);
    pairs[at[1]] = _mm256_castpd256_pd128(odd), pairs[at[3]] = _mm256_extractf128_pd(odd, 1);
}

INLINE slim_floats gather_runs(const run_of_two *table, const int32_t *at) {
#define RUN(i) _mm256_set1_pd(table[at[i]])
    return (slim_floats)_mm256_blend_pd(_mm256_blend_pd(RUN(0), RUN(1), 2), _mm256_blend_pd(RUN(2), RUN(3), 8), 12);
}

INLINE slim_floats doubled(slim_floats v, const int half) {
    const int at = 4 * half;
    return _mm256_permutevar8x32_ps(v, _mm256_setr_epi32(at, at, at + 1, at + 1, at + 2, at + 2, at + 3, at + 3));
}

INLINE quad fold(slim_floats v) { return _mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1); }

#define multiply_add_quad _mm_fmadd_ps
#define multiply_add_slim_floats _mm256_fmadd_ps

#endif

#endif
