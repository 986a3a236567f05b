/* Which instruction sets the CPU and the operating system both support. */
#include "tiles.h"

#if defined(__x86_64__)
#include <cpuid.h>

extern const Tiles tiles_baseline, tiles_avx2, tiles_avx512, tiles_avx512vnni;

static int has(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

static int count_levels(void) {
    const unsigned ymm_state = 0x06, zmm_state = 0xe6;
    unsigned a, b, c, d, saved_state;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !has(c, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C)) return 1;
    __asm__ volatile("xgetbv" : "=a"(saved_state), "=d"(d) : "c"(0));
    if (!has(saved_state, ymm_state) || !__get_cpuid_count(7, 0, &a, &b, &c, &d)) return 1;
    if (!has(b, bit_AVX2 | bit_BMI)) return 1;
    if (!has(saved_state, zmm_state)) return 2;
    if (!has(b, bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL)) return 2;
    return has(c, bit_AVX512VNNI) ? 4 : 3;
}

const Tiles *supported_tiles(int index) {
    const Tiles *const levels[] = {&tiles_baseline, &tiles_avx2, &tiles_avx512, &tiles_avx512vnni};
    return index < count_levels() ? levels[index] : NULL;
}

#else

extern const Tiles tiles_neon;

const Tiles *supported_tiles(int index) { return index == 0 ? &tiles_neon : NULL; }

#endif
