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

void ga_offsets_make(ga_offset_calculator *offsets, const ga_offset_axis *axes, int count)
{
    int64_t inner_elements = 1;
    ga_offset_axis inner = {0};
    offsets->terms = 0;
    for (const ga_offset_axis *axis = axes; axis < axes + count; axis++) {
        if (axis->extent == 1)
            continue;
        uint32_t *stride = offsets->stride;
        if (inner_elements > 1) {
            /* The divisor is at least 2, so a shift of 1 less can take the place of doubling i. */
            const ga_divisor divisor = ga_divisor_of(inner_elements);
            ga_offset_term *term = &offsets->term[offsets->terms++];
            *term = (ga_offset_term){.multiplier = divisor.multiplier, .shift = divisor.shift - 1};
            stride = term->stride;
        }
        for (int which = 0; which < GA_OFFSETS; which++)
            stride[which] = (uint32_t)(axis->stride[which] - inner.extent * inner.stride[which]);
        inner_elements *= axis->extent;
        inner = *axis;
    }
}
