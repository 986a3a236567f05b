/* Values of any type, as float64. */
#include "vector.h"

INLINE double from_half(uint16_t half) {
    uint32_t bits = (uint32_t)(half & 0x7fff) << 13, special = bits >= 0x0f800000;
    uint32_t rebased = bits + (0x38000000u << special);
    float normal;
    memcpy(&normal, &rebased, sizeof normal);
    float value = bits < 0x00800000 ? (float)(half & 0x3ff) * 0x1p-24f : normal;
    return half & 0x8000 ? -value : value;
}

/* Compilers find no vectors for float16, nor for a short run of bytes. Returns how many values it converted. */
INLINE ptrdiff_t widen_fours(const void *values, const ValueType type, ptrdiff_t count, double *out) {
#ifdef __AVX2__
    if (count < 4 || (type != FLOAT16 && (type != UINT8 || count >= MANY_COLUMNS))) return 0;
    for (ptrdiff_t done = 0; done < count; done += 4) {
        const ptrdiff_t at = done + 4 < count ? done : count - 4;
        int64_t bits = 0;
        if (type == UINT8) memcpy(&bits, (const uint8_t *)values + at, 4);
        else memcpy(&bits, (const uint16_t *)values + at, 8);
        const __m128i four = _mm_cvtsi64_si128(bits);
        _mm256_storeu_pd(out + at, type == UINT8 ? _mm256_cvtepi32_pd(_mm_cvtepu8_epi32(four))
                                                 : _mm256_cvtps_pd(_mm_cvtph_ps(four)));
    }
    return count;
#else
    return (void)values, (void)type, (void)count, (void)out, 0;
#endif
}

static void widen(const void *restrict values, ValueType type, ptrdiff_t count, double *restrict out) {
#define WIDEN(name, stored, convert)                                           \
    case name:                                                                 \
        for (ptrdiff_t i = widen_fours(values, name, count, out); i < count; i++) \
            out[i] = convert(((const stored *)values)[i]);                     \
        break
    switch (type) {
        WIDEN(FLOAT64, double, (double));
        WIDEN(FLOAT32, float, (double));
        WIDEN(FLOAT16, uint16_t, from_half);
        WIDEN(INT8, int8_t, (double));
        WIDEN(UINT8, uint8_t, (double));
        WIDEN(INT16, int16_t, (double));
        WIDEN(UINT16, uint16_t, (double));
        WIDEN(INT32, int32_t, (double));
        WIDEN(UINT32, uint32_t, (double));
        WIDEN(INT64, int64_t, (double));
        WIDEN(UINT64, uint64_t, (double));
    }
}
