/* Works out an offset calculator's terms. */
#include "core/offsets.h"

#include "core/integers.h"

/* Let 2^(k-1) < divisor <= 2^k, and m = 2^(31+k) / divisor rounded up, which fits 32 bits. Rounding
 * adds less than 1 to m, so it adds less than i / 2^(31+k) to i * m / 2^(31+k). For i < 2^31 that
 * is under 1 / divisor: too little to carry i / divisor past a whole number. */
static ga_offset_term make_term(int64_t divisor, int64_t bytes)
{
    const int k = 64 - __builtin_clzll((uint64_t)divisor - 1);
    const int64_t multiplier = ga_ceil_div((int64_t)1 << (31 + k), divisor);
    return (ga_offset_term){(uint32_t)multiplier, k - 1, (uint32_t)bytes};
}

void ga_offsets_make(ga_offset_calculator *offsets, const ga_problem *problem, int which, int first,
                     int end)
{
    offsets->stride = offsets->terms = 0;
    int64_t inner_elements = 1, inner_bytes = 0;
    for (int i = end - 1; i >= first; i--) {
        const int64_t extent = problem->axis[i].extent, stride = problem->axis[i].stride[which];
        if (extent == 1)
            continue;
        if (inner_elements == 1)
            offsets->stride = (int32_t)stride;
        else if (stride != inner_bytes)
            offsets->term[offsets->terms++] = make_term(inner_elements, stride - inner_bytes);
        inner_elements *= extent;
        inner_bytes = extent * stride;
    }
}
