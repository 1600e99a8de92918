/* Loops for any processor: 16 bytes at a time, which the compiler maps to SSE2 or NEON. */
#include <fenv.h>

#include "cpu/half.h"
#include "cpu/simd/simd.h"

#define TARGET
typedef uint16_t vector __attribute__((vector_size(16)));

static inline void store_non_temporal(char *to, vector value)
{
    memcpy(to, &value, sizeof value);
}

static void store_fence(void) {}

static inline vector sum_float16(vector a, vector b)
{
    unsigned flags = 0;
    for (size_t i = 0; i < sizeof a / sizeof a[0]; i++)
        a[i] = ga_half_from_float(ga_half_to_float(a[i]) + ga_half_to_float(b[i]), &flags);
    if (flags & GA_OVERFLOW)
        feraiseexcept(FE_OVERFLOW);
    return a;
}

#include "cpu/simd/loops.h"

const ga_simd ga_simd_portable = {"portable", LOOPS};
