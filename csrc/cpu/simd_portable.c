/* Loops for any processor: 16 bytes at a time, which the compiler maps to SSE2 or NEON. */
#include <fenv.h>

#include "cpu/half.h"
#include "cpu/simd.h"

#define TARGET
typedef uint16_t vector __attribute__((vector_size(16)));

static inline void stream(char *to, vector value)
{
    memcpy(to, &value, sizeof value);
}

static void finish_streaming(void) {}

static inline vector sum_float16(vector a, vector b)
{
    unsigned events = 0;
    for (size_t i = 0; i < sizeof a / sizeof a[0]; i++)
        a[i] = ga_half_from_float(ga_half_to_float(a[i]) + ga_half_to_float(b[i]), &events);
    if (events & GA_OVERFLOW)
        feraiseexcept(FE_OVERFLOW);
    return a;
}

#include "cpu/simd_loops.h"

const ga_simd ga_simd_portable = {"portable", LOOP_FOR_EACH_DTYPE, copy, finish_streaming};
