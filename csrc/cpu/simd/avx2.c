/* Loops for AVX2 with F16C. */
#include "cpu/simd/simd.h"

#ifdef __x86_64__
#include <immintrin.h>

#define TARGET __attribute__((target("avx2,f16c")))
typedef __m256i vector;

static inline TARGET void store_non_temporal(char *to, vector value)
{
    _mm256_stream_si256((vector *)to, value);
}

static void store_fence(void)
{
    _mm_sfence();
}

static inline TARGET __m128i sum_halves(__m128i a, __m128i b)
{
    return _mm256_cvtps_ph(_mm256_cvtph_ps(a) + _mm256_cvtph_ps(b), _MM_FROUND_TO_NEAREST_INT);
}

static inline TARGET vector sum_float16(vector a, vector b)
{
    return _mm256_set_m128i(
        sum_halves(_mm256_extracti128_si256(a, 1), _mm256_extracti128_si256(b, 1)),
        sum_halves(_mm256_castsi256_si128(a), _mm256_castsi256_si128(b)));
}

#include "cpu/simd/loops.h"

const ga_simd ga_simd_avx2 = {"avx2", LOOPS};
#endif
