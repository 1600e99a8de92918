/* Loops for AVX-512, with its byte and word instructions. */
#include "cpu/simd/simd.h"

#ifdef __x86_64__
#include <immintrin.h>

#define TARGET __attribute__((target("avx512f,avx512bw")))
typedef __m512i vector;

static inline TARGET void store_non_temporal(char *to, vector value)
{
    _mm512_stream_si512((vector *)to, value);
}

static void store_fence(void)
{
    _mm_sfence();
}

static inline TARGET __m256i sum_halves(__m256i a, __m256i b)
{
    return _mm512_cvtps_ph(_mm512_cvtph_ps(a) + _mm512_cvtph_ps(b), _MM_FROUND_TO_NEAREST_INT);
}

static inline TARGET vector sum_float16(vector a, vector b)
{
    const __m256i low = sum_halves(_mm512_castsi512_si256(a), _mm512_castsi512_si256(b));
    const __m256i high =
        sum_halves(_mm512_extracti64x4_epi64(a, 1), _mm512_extracti64x4_epi64(b, 1));
    return _mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1);
}

#include "cpu/simd/loops.h"

const ga_simd ga_simd_avx512 = {"avx512", LOOPS};
#endif
