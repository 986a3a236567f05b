/* Vector types, and the few operations that need an intrinsic. Only this, gather.h and widen.h know the CPU. */
#ifndef KMEANS_C_VECTOR_H
#define KMEANS_C_VECTOR_H

#include <math.h>
#include <string.h>

#include "tiles.h"

/* LANES is floats in a vector. BATCH is centres in a register tile of two vectors of rows. */
#if defined(__AVX512F__)
#define LANES 16
#define BATCH 8
#define X86(op) _mm512_##op
typedef long long native_ints __attribute__((vector_size(64)));
#elif defined(__AVX2__)
#define LANES 8
#define BATCH 4
#define X86(op) _mm256_##op
typedef long long native_ints __attribute__((vector_size(32)));
#elif defined(__SSE2__)
#define LANES 4
#define BATCH 4
#define X86(op) _mm_##op
typedef long long native_ints __attribute__((vector_size(16)));
#elif defined(__aarch64__)
#define LANES 4
#define BATCH 4
#else
#error "kmeans-c has tiles for x86-64 and aarch64 only"
#endif

#ifdef X86
#include <immintrin.h>
#else
#include <arm_neon.h>
#endif

#define WIDE_LANES (LANES / 2)
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

typedef float floats __attribute__((vector_size(4 * LANES)));
typedef int32_t ints __attribute__((vector_size(4 * LANES)));
typedef double doubles __attribute__((vector_size(4 * LANES)));
typedef int64_t longs __attribute__((vector_size(4 * LANES)));

#define DEFINE_ACCESS(vector, scalar)                                                  \
    INLINE vector load_##vector(const void *from) {                                    \
        vector v;                                                                      \
        memcpy(&v, from, sizeof v);                                                    \
        return v;                                                                      \
    }                                                                                  \
    INLINE void store_##vector(void *to, vector v) { memcpy(to, &v, sizeof v); }       \
    INLINE vector all_##vector(scalar value) { return value - (vector){0}; }
DEFINE_ACCESS(floats, float)
DEFINE_ACCESS(ints, int32_t)
DEFINE_ACCESS(doubles, double)

INLINE floats to_floats(ints v) { return __builtin_convertvector(v, floats); }
INLINE doubles magnitude(doubles v) { return (doubles)((longs)v & INT64_MAX); }

/* Zeroes the first `count` lanes; count is from -8 to 8. */
INLINE doubles drop_first(doubles v, ptrdiff_t count) {
    static const int64_t keep[24] = {0,  0,  0,  0,  0,  0,  0,  0,  -1, -1, -1, -1,
                                     -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};
    return (doubles)((longs)v & (longs)load_doubles(keep + 8 - count));
}

/* Zeroes all but the first `count` lanes; count is from 0 to LANES. */
INLINE floats keep_first(floats v, ptrdiff_t count) {
    static const int32_t keep[32] = {-1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};
    return (floats)((ints)v & load_ints(keep + 16 - count));
}

/* Adds lanes by halves: lane i with lane i + half, and so on down to one. */
INLINE double total(doubles v) {
#if LANES == 16
    __m256d four = _mm512_castpd512_pd256(v) + _mm512_extractf64x4_pd(v, 1);
#elif LANES == 8
    __m256d four = v;
#endif
#if LANES == 4
    doubles two = v;
#else
    __m128d two = _mm256_castpd256_pd128(four) + _mm256_extractf128_pd(four, 1);
#endif
    return two[0] + two[1];
}

#ifdef X86

INLINE floats lesser(floats a, floats b) { return X86(min_ps)(a, b); }
INLINE floats greater(floats a, floats b) { return X86(max_ps)(a, b); }
INLINE floats root(floats a) { return X86(sqrt_ps)(a); }
INLINE doubles root_wide(doubles a) { return X86(sqrt_pd)(a); }

#if LANES == 4
INLINE floats multiply_add(floats a, floats b, floats c) { return a * b + c; }
INLINE doubles multiply_add_wide(doubles a, doubles b, doubles c) { return a * b + c; }
#else
INLINE floats multiply_add(floats a, floats b, floats c) { return X86(fmadd_ps)(a, b, c); }
INLINE doubles multiply_add_wide(doubles a, doubles b, doubles c) { return X86(fmadd_pd)(a, b, c); }
#endif

/* In each lane, a running sum of products of int16 pairs. */
typedef ints PairSums;
INLINE PairSums pairs_from(int32_t start) { return all_ints(start); }
INLINE ints pair_totals(PairSums sums) { return sums; }
INLINE PairSums add_pairs(PairSums sums, ints a, ints b) {
#ifdef __AVX512VNNI__
    /* With the intrinsic, GCC copies each accumulator twice in every step. */
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
#else
    native_ints products = X86(madd_epi16)((native_ints)a, (native_ints)b);
    return (ints)X86(add_epi32)((native_ints)sums, products);
#endif
}

INLINE doubles load_widened(const float *from) {
#if LANES == 16
    return _mm512_cvtps_pd(_mm256_loadu_ps(from));
#elif LANES == 8
    return _mm256_cvtps_pd(_mm_loadu_ps(from));
#else
    return _mm_cvtps_pd((__m128)_mm_loadl_epi64((const void *)from));
#endif
}

INLINE float total_floats(floats v) {
#if LANES == 16
    return _mm512_reduce_add_ps(v);
#else
#if LANES == 8
    __m128 four = _mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1);
#else
    __m128 four = v;
#endif
    four += _mm_movehl_ps(four, four);
    return four[0] + four[1];
#endif
}

/* Stores the nearest int16 for each lane, but no more than `most` of them, which is at least FEW_COLUMNS. */
INLINE void store_rounded(char *to, floats v, ptrdiff_t most) {
    const native_ints rounded = X86(cvtps_epi32)(v);
#if LANES == 16
    _mm256_mask_storeu_epi16(to, most < LANES ? (1 << most) - 1 : 0xffff, _mm512_cvtepi32_epi16(rounded));
#else
#if LANES == 8
    __m128i shorts = _mm_packs_epi32(_mm256_castsi256_si128(rounded), _mm256_extracti128_si256(rounded, 1));
#else
    __m128i shorts = _mm_packs_epi32(rounded, rounded);
#endif
    (void)most;
    memcpy(to, &shorts, 2 * LANES);
#endif
}

/* Four words from every fourth row. */
INLINE native_ints load_quads(const int32_t *words, const size_t *starts) {
#define QUAD(row) _mm_loadu_si128((const __m128i *)(words + starts[row]))
#if LANES == 16
    __m512i v = _mm512_inserti32x4(_mm512_castsi128_si512(QUAD(0)), QUAD(4), 1);
    return _mm512_inserti32x4(_mm512_inserti32x4(v, QUAD(8), 2), QUAD(12), 3);
#elif LANES == 8
    return _mm256_inserti128_si256(_mm256_castsi128_si256(QUAD(0)), QUAD(4), 1);
#else
    return QUAD(0);
#endif
}

/* Lane i of out[w] gets words[starts[i] + w]. */
INLINE void transpose_words(const int32_t *words, const size_t *starts, ints out[4]) {
    native_ints a = load_quads(words, starts), b = load_quads(words, starts + 1);
    native_ints c = load_quads(words, starts + 2), d = load_quads(words, starts + 3);
    native_ints ab_low = X86(unpacklo_epi32)(a, b), ab_high = X86(unpackhi_epi32)(a, b);
    native_ints cd_low = X86(unpacklo_epi32)(c, d), cd_high = X86(unpackhi_epi32)(c, d);
    out[0] = (ints)X86(unpacklo_epi64)(ab_low, cd_low);
    out[1] = (ints)X86(unpackhi_epi64)(ab_low, cd_low);
    out[2] = (ints)X86(unpacklo_epi64)(ab_high, cd_high);
    out[3] = (ints)X86(unpackhi_epi64)(ab_high, cd_high);
}

#else /* NEON */

INLINE floats lesser(floats a, floats b) { return vminnmq_f32(a, b); }
INLINE floats greater(floats a, floats b) { return vmaxnmq_f32(a, b); }
INLINE floats root(floats a) { return vsqrtq_f32(a); }
INLINE doubles root_wide(doubles a) { return vsqrtq_f64(a); }
INLINE floats multiply_add(floats a, floats b, floats c) { return vfmaq_f32(c, a, b); }
INLINE doubles multiply_add_wide(doubles a, doubles b, doubles c) { return vfmaq_f64(c, a, b); }

typedef struct {
    int32x4_t low, high;
} PairSums;
INLINE PairSums pairs_from(int32_t start) { return (PairSums){{start, 0, start, 0}, {start, 0, start, 0}}; }
INLINE ints pair_totals(PairSums sums) { return vpaddq_s32(sums.low, sums.high); }
INLINE PairSums add_pairs(PairSums sums, ints a, ints b) {
    int16x8_t x = vreinterpretq_s16_s32(a), y = vreinterpretq_s16_s32(b);
    return (PairSums){vmlal_s16(sums.low, vget_low_s16(x), vget_low_s16(y)),
                      vmlal_high_s16(sums.high, x, y)};
}

INLINE doubles load_widened(const float *from) { return vcvt_f64_f32(vld1_f32(from)); }
INLINE float total_floats(floats v) { return vaddvq_f32(v); }

INLINE void store_rounded(char *to, floats v, ptrdiff_t most) {
    const int16x4_t shorts = vmovn_s32(vcvtnq_s32_f32(v));
    (void)most;
    memcpy(to, &shorts, 2 * LANES);
}

INLINE void transpose_words(const int32_t *words, const size_t *starts, ints out[4]) {
    int32x4x2_t ac = vzipq_s32(vld1q_s32(words + starts[0]), vld1q_s32(words + starts[2]));
    int32x4x2_t bd = vzipq_s32(vld1q_s32(words + starts[1]), vld1q_s32(words + starts[3]));
    out[0] = vzip1q_s32(ac.val[0], bd.val[0]);
    out[1] = vzip2q_s32(ac.val[0], bd.val[0]);
    out[2] = vzip1q_s32(ac.val[1], bd.val[1]);
    out[3] = vzip2q_s32(ac.val[1], bd.val[1]);
}

#endif

/* The first `count` lanes, and zeros for the rest. */
INLINE doubles load_first(const double *from, ptrdiff_t count) {
    if (count >= WIDE_LANES) return load_doubles(from);
#if LANES == 16
    return _mm512_maskz_loadu_pd((__mmask8)((1 << (count < 0 ? 0 : count)) - 1), from);
#else
    doubles v = {0};
    UNROLLED for (int lane = 0; lane < WIDE_LANES - 1; lane++)
        if (lane < count) v[lane] = from[lane];
    return v;
#endif
}

INLINE doubles widen_first(const float *from, ptrdiff_t count) {
#if LANES == 16
    return _mm512_cvtps_pd(_mm256_maskz_loadu_ps((__mmask8)((1 << count) - 1), from));
#else
    doubles v = {0};
    UNROLLED for (int lane = 0; lane < WIDE_LANES; lane++)
        if (lane < count) v[lane] = from[lane];
    return v;
#endif
}

INLINE void store_first(double *to, doubles v, ptrdiff_t count) {
    if (count >= WIDE_LANES) {
        store_doubles(to, v);
        return;
    }
#if LANES == 16
    _mm512_mask_storeu_pd(to, (__mmask8)((1 << count) - 1), v);
#else
    UNROLLED for (int lane = 0; lane < WIDE_LANES - 1; lane++)
        if (lane < count) to[lane] = v[lane];
#endif
}

INLINE doubles round_to_floats(doubles v) {
#ifdef X86
    return X86(cvtps_pd)(X86(cvtpd_ps)(v));
#else
    return vcvt_f64_f32(vcvt_f32_f64(v));
#endif
}

/* The sum of each two adjacent lanes: those of a, then those of b. */
INLINE doubles add_neighbours(doubles a, doubles b) {
#if LANES == 16
    const longs even = {0, 2, 4, 6, 8, 10, 12, 14};
    return _mm512_permutex2var_pd(a, (__m512i)even, b) + _mm512_permutex2var_pd(a, (__m512i)(even + 1), b);
#elif LANES == 8
    return _mm256_permute4x64_pd(_mm256_unpacklo_pd(a, b) + _mm256_unpackhi_pd(a, b), 0xd8);
#else
    return (doubles){a[0], b[0]} + (doubles){a[1], b[1]};
#endif
}

/* Lane i is total(v[i]), to the bit. */
INLINE doubles total_each(doubles v[WIDE_LANES]) {
#if LANES == 16
    UNROLLED for (int i = 0; i < 4; i++)
        v[i] = _mm512_shuffle_f64x2(v[2 * i], v[2 * i + 1], 0x44) + _mm512_shuffle_f64x2(v[2 * i], v[2 * i + 1], 0xee);
    UNROLLED for (int i = 0; i < 2; i++)
        v[i] = _mm512_shuffle_f64x2(v[2 * i], v[2 * i + 1], 0x88) + _mm512_shuffle_f64x2(v[2 * i], v[2 * i + 1], 0xdd);
#elif LANES == 8
    UNROLLED for (int i = 0; i < 2; i++) {
        const doubles a = v[2 * i], b = v[2 * i + 1];
        v[i] = _mm256_permute2f128_pd(a, b, 0x20) + _mm256_permute2f128_pd(a, b, 0x31);
    }
#endif
    return add_neighbours(v[0], v[1]);
}

/* Comparisons, as one bit a lane or as a choice between two vectors. */
#if LANES == 16

INLINE uint32_t bits_at_most(floats a, floats b) { return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ); }
INLINE uint32_t bits_unequal(ints a, ints b) {
    return _mm512_cmpneq_epi32_mask((__m512i)a, (__m512i)b);
}
INLINE uint32_t bits_nonzero(doubles v) {
    return _mm512_cmp_pd_mask(v, (doubles){0}, _CMP_NEQ_UQ);
}
INLINE ints where_below(floats a, floats b, ints then, ints otherwise) {
    __mmask16 below = _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
    return (ints)_mm512_mask_mov_epi32((__m512i)otherwise, below, (__m512i)then);
}
INLINE int32_t total_ints(ints v) { return _mm512_reduce_add_epi32((__m512i)v); }

#else

#ifdef X86
INLINE uint32_t lane_bits(ints mask) { return X86(movemask_ps)((floats)mask); }
INLINE uint32_t bits_nonzero(doubles v) { return X86(movemask_pd)((doubles)(v != 0)); }
#else
INLINE uint32_t lane_bits(ints mask) { return vaddvq_s32(mask & (ints){1, 2, 4, 8}); }
INLINE uint32_t bits_nonzero(doubles v) { return (v[0] != 0) | (v[1] != 0) << 1; }
#endif
INLINE uint32_t bits_at_most(floats a, floats b) { return lane_bits(a <= b); }
INLINE uint32_t bits_unequal(ints a, ints b) { return lane_bits(a != b); }
INLINE ints where_below(floats a, floats b, ints then, ints otherwise) {
    ints below = a < b;
#if LANES == 8
    return (ints)_mm256_blendv_ps((floats)otherwise, (floats)then, (floats)below);
#else
    return (then & below) | (otherwise & ~below);
#endif
}
INLINE int32_t total_ints(ints v) {
    uint32_t sum = 0;
    for (int lane = 0; lane < LANES; lane++) sum += v[lane];
    return (int32_t)sum;
}

#endif

INLINE doubles doubles_where(longs mask, doubles then, doubles otherwise) {
    return (doubles)(((longs)then & mask) | ((longs)otherwise & ~mask));
}

INLINE floats floats_where(ints mask, floats then, floats otherwise) {
    return (floats)(((ints)then & mask) | ((ints)otherwise & ~mask));
}

INLINE floats floats_where_below(floats a, floats b, floats then, floats otherwise) {
    return (floats)where_below(a, b, (ints)then, (ints)otherwise);
}

/* values[ids[lane]], for ids below `span`. A short span is read whole, and up to 32 values past it. */
INLINE floats look_up(const float *values, ptrdiff_t span, ints ids) {
#if LANES == 16
    if (span <= 128) {
        floats found = _mm512_permutex2var_ps(load_floats(values), (__m512i)ids, load_floats(values + 16));
        for (int at = 32; at < span; at += 32) {
            const float *run = values + at;
            floats later = _mm512_permutex2var_ps(load_floats(run), (__m512i)ids, load_floats(run + 16));
            found = _mm512_mask_mov_ps(found, _mm512_cmpge_epi32_mask((__m512i)ids, (__m512i)all_ints(at)), later);
        }
        return found;
    }
#elif LANES == 8
    if (span <= 32) {
        floats found = _mm256_permutevar8x32_ps(load_floats(values), (__m256i)ids);
        for (int at = 8; at < span; at += 8) {
            floats later = _mm256_permutevar8x32_ps(load_floats(values + at), (__m256i)ids);
            found = _mm256_blendv_ps(later, found, (floats)(ids - at));
        }
        return found;
    }
#else
    (void)span;
#endif
    floats found;
    UNROLLED for (int lane = 0; lane < LANES; lane++) found[lane] = values[ids[lane]];
    return found;
}

/* The bits of a panel's mask that stand for real rows. */
INLINE uint32_t first_bits(ptrdiff_t count) {
    return count >= PANEL ? UINT32_MAX : ((uint32_t)1 << count) - 1;
}

/* Appends first + i for each set bit i. It may write PANEL ids whatever the count. */
INLINE ptrdiff_t list_bits(uint32_t bits, int32_t first, int32_t *ids) {
    ptrdiff_t count = 0;
#if LANES == 16
    ints lanes = (ints){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} + first;
    UNROLLED for (int half = 0; half < 2; half++, lanes += LANES, bits >>= LANES) {
        store_ints(ids + count, (ints)_mm512_maskz_compress_epi32((__mmask16)bits, (__m512i)lanes));
        count += __builtin_popcount(bits & 0xffff);
    }
#else
    for (; bits; bits &= bits - 1) ids[count++] = first + __builtin_ctz(bits);
#endif
    return count;
}

#endif
