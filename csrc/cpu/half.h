/* float16 and bfloat16 in software. Like NumPy's, and unlike a processor's, this float16 leaves a
 * signalling NaN so. */
#pragma once

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "core/error.h"

/* Masks and no branches, so that a loop of these vectorizes. */
static inline float ga_half_to_float(uint16_t half)
{
    const int32_t magnitude = half & 0x7fff;
    const uint32_t is_small = -(magnitude < 0x0400), is_special = -(magnitude >= 0x7c00);
    float value = (float)magnitude * 0x1p-24F; /* right for a subnormal */
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    const uint32_t rebiased = (magnitude << 13) + ((127 - 15) << 23);
    bits = (bits & is_small) | (rebiased & ~is_small) | (0x7f800000 & is_special);
    bits |= (uint32_t)(half & 0x8000) << 16;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float ga_bfloat16_to_float(uint16_t top_half)
{
    const uint32_t bits = (uint32_t)top_half << 16;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint16_t ga_bfloat16_from_double(double value, unsigned *flags)
{
    const float nearest = (float)value;
    uint32_t bits;
    memcpy(&bits, &nearest, sizeof bits);
    if (isnan(value))
        return (uint16_t)(bits >> 16 | 0x40); /* quiet, so it cannot become infinity */
    /* Rounding twice could make a tie of what is none. So an inexact float is cut toward zero and
     * made odd, which a tie never is. */
    if (nearest != value)
        bits = (bits - (fabsf(nearest) > fabs(value))) | 1;
    const uint16_t rounded = (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
    if (isfinite(value) && isinf(ga_bfloat16_to_float(rounded)))
        *flags |= GA_OVERFLOW;
    if (fabs(value) < FLT_MIN && (bits & 0xffff))
        *flags |= GA_UNDERFLOW;
    return rounded;
}

/* Rounds a wider number, given as its bits, to the nearest float16; ties go to the even one. */
static inline uint16_t ga_half_round(uint64_t bits, int exponent_bits, int fraction_bits,
                                     unsigned *flags)
{
    const uint16_t sign = (uint16_t)(bits >> (exponent_bits + fraction_bits) << 15);
    const int bias = (1 << (exponent_bits - 1)) - 1;
    const int exponent = (int)(bits >> fraction_bits & (2 * bias + 1)) - bias;
    const uint64_t one = (uint64_t)1 << fraction_bits, fraction = bits & (one - 1);

    if (exponent > bias) {
        const uint16_t payload = (uint16_t)(fraction >> (fraction_bits - 10));
        return sign | 0x7c00 | (fraction && !payload ? 1 : payload);
    }
    if (exponent < -25) {
        *flags |= exponent > -bias || fraction ? GA_UNDERFLOW : 0;
        return sign;
    }
    const int below_normal = exponent < -14 ? -14 - exponent : 0;
    const int shift = fraction_bits - 10 + below_normal;
    const uint64_t tie = (uint64_t)1 << (shift - 1), lost = (one | fraction) & (2 * tie - 1);
    const uint64_t kept = (one | fraction) >> shift;
    /* The leading 1 of `kept`, and any carry from rounding up, add into the exponent. */
    const uint64_t magnitude =
        ((uint64_t)(exponent + below_normal + 14) << 10) + kept + (lost + (kept & 1) > tie);
    if (below_normal && lost)
        *flags |= GA_UNDERFLOW;
    if (magnitude < 0x7c00)
        return sign | (uint16_t)magnitude;
    *flags |= GA_OVERFLOW;
    return sign | 0x7c00;
}

static inline uint16_t ga_half_from_float(float value, unsigned *flags)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return ga_half_round(bits, 8, 23, flags);
}

static inline uint16_t ga_half_from_double(double value, unsigned *flags)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return ga_half_round(bits, 11, 52, flags);
}
