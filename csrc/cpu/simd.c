#include "cpu/simd.h"

#include <stddef.h>

const ga_simd *ga_simd_supported(int index)
{
    const ga_simd *supported[3];
    int count = 0;
#ifdef __x86_64__
    /* Every processor with AVX2 also has F16C. */
    if (__builtin_cpu_supports("avx512bw"))
        supported[count++] = &ga_simd_avx512;
    if (__builtin_cpu_supports("avx2"))
        supported[count++] = &ga_simd_avx2;
#endif
    supported[count++] = &ga_simd_portable;
    return index < count ? supported[index] : NULL;
}
