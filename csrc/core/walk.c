#include "core/walk.h"

#include "core/integers.h"

/* Let 2^(k-1) < period <= 2^k, and m = 2^(31+k) / period rounded up, which fits 32 bits. Rounding
 * adds less than 1 to m, so it adds less than i / 2^(31+k) to i * m / 2^(31+k). For i < 2^31 that
 * is under 1 / period: too little to carry i / period past a whole number. */
static ga_jump jump_after(int64_t period, int64_t bytes)
{
    const int k = 64 - __builtin_clzll((uint64_t)period - 1);
    return (ga_jump){(uint32_t)ga_ceil_div((int64_t)1 << (31 + k), period), k - 1, (uint32_t)bytes};
}

void ga_walk_make(ga_walk *walk, const ga_problem *problem, int which, int first, int end)
{
    walk->step = walk->jumps = 0;
    int64_t period = 1, walked = 0;
    for (int i = end - 1; i >= first; i--) {
        const int64_t extent = problem->axis[i].extent, stride = problem->axis[i].stride[which];
        if (extent == 1)
            continue;
        if (period == 1)
            walk->step = (int32_t)stride;
        else if (stride != walked)
            walk->jump[walk->jumps++] = jump_after(period, stride - walked);
        period *= extent;
        walked = extent * stride;
    }
}
