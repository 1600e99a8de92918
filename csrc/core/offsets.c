/* Works out an offset calculator's terms. */
#include "core/offsets.h"

#include "core/integers.h"

/* Let 2^(k-1) < divisor <= 2^k, and m = 2^(31+k) / divisor rounded up, which fits 32 bits. Rounding
 * adds less than 1 to m, so it adds less than i / 2^(31+k) to i * m / 2^(31+k). For i < 2^31 that
 * is under 1 / divisor: too little to carry i / divisor past a whole number. */
ga_divisor ga_divisor_of(int64_t value)
{
    const int k = 63 - __builtin_clzll(2 * (uint64_t)value - 1);
    return (ga_divisor){(uint32_t)ga_ceil_div((int64_t)1 << (31 + k), value), k};
}

/* A divisor of 2 or more has a shift to spare, which saves doubling i. */
static ga_offset_term make_term(int64_t value, int64_t bytes)
{
    const ga_divisor divisor = ga_divisor_of(value);
    return (ga_offset_term){divisor.multiplier, divisor.shift - 1, (uint32_t)bytes};
}

void ga_offsets_make(ga_offset_calculator *offsets, const ga_problem *problem, int which)
{
    offsets->stride = offsets->terms = 0;
    int64_t inner_elements = 1, inner_bytes = 0;
    for (int i = problem->ndim - 1; i >= 0; i--) {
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
