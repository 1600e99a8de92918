/* Floating-point instructions, conversions and comparisons.
 *
 * Halves and floats are computed as doubles and then rounded. A double has more than twice their
 * digits, so rounding twice gives the same as rounding once. bfloat16 needs nothing here: for
 * compute_75, its header does the arithmetic in floats. */
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "core/integers.h"
#include "cpu/half.h"
#include "simulator/machine/internal.h"

static const ptx_type HALF = {'f', 16, false};
static const double LARGEST_HALF = 65504;

/* Sets the host's rounding mode to the one that these modifiers name, if that is not the
 * default. */
static void start_rounding(uint32_t modifiers)
{
    if (modifiers & (PTX_RZ | PTX_RM | PTX_RP))
        fesetround(modifiers & PTX_RZ   ? FE_TOWARDZERO
                   : modifiers & PTX_RM ? FE_DOWNWARD
                                        : FE_UPWARD);
}

static void end_rounding(uint32_t modifiers)
{
    if (modifiers & (PTX_RZ | PTX_RM | PTX_RP))
        fesetround(FE_TONEAREST);
}

static double smallest_normal(ptx_type type)
{
    return type.bits == 64 ? DBL_MIN : type.bits == 32 ? FLT_MIN : 0x1p-14;
}

static inline double decode(uint64_t bits, ptx_type type, uint32_t modifiers)
{
    const double value = type.bits == 32   ? ptx_float_of(bits)
                         : type.bits == 64 ? ptx_double_of(bits)
                                           : ga_half_to_float(bits);
    return modifiers & PTX_FTZ && fabs(value) < smallest_normal(type) ? copysign(0, value) : value;
}

/* Rounds to the precision of a half, in the current rounding mode. The host has no such type, so
 * this scales the value until a half's last digit is worth 1, and rounds to an integer. */
static double round_to_half(double value)
{
    if (value == 0 || isinf(value))
        return value;
    const int64_t exponent = (int64_t)(ptx_bits_of_double(fabs(value)) >> 52) - 1023;
    const double last_digit = ptx_double_of((uint64_t)(ga_max(exponent, -14) - 10 + 1023) << 52);
    const double rounded = rint(value / last_digit) * last_digit;
    if (fabs(rounded) <= LARGEST_HALF)
        return rounded;
    const int mode = fegetround();
    const bool is_outward = mode == FE_TONEAREST || mode == (value > 0 ? FE_UPWARD : FE_DOWNWARD);
    return copysign(is_outward ? INFINITY : LARGEST_HALF, value);
}

/* Returns true if .ftz flushes this result to zero. A GPU first rounds as if the exponent had no
 * lower limit, and then flushes. The value is doubled so that, just below the smallest normal
 * number, it is still rounded at full precision. */
static bool is_flushed(double value, ptx_type type)
{
    const double doubled = type.bits == 16   ? round_to_half(2 * value)
                           : type.bits == 32 ? (float)(2 * value)
                                             : 2 * value;
    return fabs(doubled) < 2 * smallest_normal(type);
}

/* Rounds a result to its type, and returns its bits. A GPU gives one canonical NaN for halves and
 * one for floats. Only doubles keep a NaN's payload. */
static inline uint64_t encode(double value, ptx_type type, uint32_t modifiers)
{
    if (modifiers & PTX_SAT)
        value = value > 1 ? 1 : value > 0 ? value : 0;
    if (modifiers & PTX_FTZ && !isnan(value) && is_flushed(value, type))
        value = copysign(0, value);
    if (type.bits == 64)
        return ptx_bits_of_double(value);
    if (type.bits == 32)
        return isnan(value) ? 0x7fffffff : ptx_bits_of_float((float)value);
    unsigned fp_flags = 0;
    return isnan(value) ? 0x7fff : ga_half_from_double(round_to_half(value), &fp_flags);
}

/* Returns the NaN that a GPU gives for these operands. The host's own choice varies by CPU. */
static double nan_from(double a, double b, double c)
{
    const uint64_t quiet = 0x0008000000000000, invalid = 0xfff8000000000000;
    const double first = isnan(b) ? b : isnan(c) ? c : a;
    return ptx_double_of(isnan(first) ? ptx_bits_of_double(first) | quiet : invalid);
}

/* Returns the minimum or the maximum. A NaN is ignored unless both are NaNs, and -0 is below +0. */
static double extreme(double a, double b, bool wants_least)
{
    if (isnan(a) || isnan(b))
        return isnan(a) ? b : a;
    const bool a_is_less = a < b || (a == b && signbit(a));
    return a_is_less == wants_least ? a : b;
}

/* Computes fma. Floats use fmaf, because a double cannot hold a * b + c exactly, and rounding twice
 * could change the result. With .ftz, a subnormal result stays a double, for encode to flush. */
static inline double multiply_add(ptx_type type, uint32_t modifiers, double a, double b, double c)
{
    if (type.bits != 32 || (modifiers & PTX_FTZ && fabs(a * b + c) < FLT_MIN))
        return fma(a, b, c);
    return fmaf((float)a, (float)b, (float)c);
}

/* Computes div. The approximate form, which is __fdividef, multiplies by the divisor's reciprocal,
 * and flushes a subnormal reciprocal to 0. */
static inline double divide(uint32_t modifiers, double a, double b)
{
    return modifiers & PTX_APPROX && fabs(b) > 1 / FLT_MIN ? a * copysign(0, b) : a / b;
}

SIM_INLINE double evaluate(ptx_opcode opcode, ptx_type type, uint32_t modifiers, double a, double b,
                           double c)
{
    switch (opcode) {
#define FLOATING(opcode, name, kinds, operands, allowed, result)                                   \
    case PTX_##opcode: return (result);
#include "simulator/ptx/instructions.def"
    default: abort(); /* only FLOATING rows are bound to this handler */
    }
}

static inline uint64_t compute_one(ptx_opcode opcode, ptx_type type, uint32_t modifiers,
                                   uint64_t a_bits, uint64_t b_bits, uint64_t c_bits)
{
    const double a = decode(a_bits, type, modifiers), b = decode(b_bits, type, modifiers),
                 c = decode(c_bits, type, modifiers);
    const double result = evaluate(opcode, type, modifiers, a, b, c);
    return encode(isnan(result) ? nan_from(a, b, c) : result, type, modifiers);
}

SIM_INLINE uint64_t compute(ptx_opcode opcode, ptx_type type, uint32_t modifiers, uint64_t a,
                            uint64_t b, uint64_t c)
{
    if (!type.is_pair)
        return compute_one(opcode, type, modifiers, a, b, c);
    return compute_one(opcode, HALF, modifiers, a, b, c) |
           compute_one(opcode, HALF, modifiers, a >> 16, b >> 16, c >> 16) << 16;
}

void sim_compute_floats(sim_warp *warp, const sim_op *op, sim_lanes lanes)
{
    const ptx_instruction *instruction = op->instruction;
    const uint32_t modifiers = instruction->modifiers;
    start_rounding(modifiers);
    SIM_COMPUTE(warp, op, lanes,
                compute(instruction->opcode, instruction->type, modifiers, a, b, c));
    end_rounding(modifiers);
}

uint64_t sim_add_floats(ptx_type type, uint32_t modifiers, uint64_t a, uint64_t b)
{
    return compute(PTX_FADD, type, modifiers, a, b, 0);
}

void sim_copy_sign(sim_warp *warp, const sim_op *op, sim_lanes lanes)
{
    const uint64_t sign = (uint64_t)1 << (op->instruction->type.bits - 1);
    SIM_COMPUTE(warp, op, lanes, (a & sign) | (b & ~sign));
}

/* Returns a value's class for testp, which counts a zero as normal. */
static unsigned classify(double value, ptx_type type)
{
    if (!isfinite(value))
        return isnan(value) ? PTX_NAN : PTX_INFINITE;
    return value != 0 && fabs(value) < smallest_normal(type) ? PTX_SUBNORMAL : PTX_NORMAL;
}

void sim_test_class(sim_warp *warp, const sim_op *op, sim_lanes lanes)
{
    const ptx_type type = op->instruction->type;
    const unsigned classes = op->instruction->condition;
    SIM_COMPUTE(warp, op, lanes, (classify(decode(a, type, 0), type) & classes) != 0);
}

/* Conversions */

static uint64_t saturate(__int128 value, ptx_type type)
{
    const __int128 limit = (__int128)1 << (type.bits - (type.kind == 's'));
    const __int128 lowest = type.kind == 's' ? -limit : 0;
    return (uint64_t)(value < lowest ? lowest : value >= limit ? limit - 1 : value);
}

static uint64_t from_integer(const ptx_instruction *instruction, uint64_t a)
{
    const ptx_type to = instruction->type;
    const bool is_signed = instruction->source_type.kind == 's';
    if (to.kind != 'f' && instruction->modifiers & PTX_SAT)
        return saturate(is_signed ? (__int128)(int64_t)a : (__int128)a, to);
    if (to.kind != 'f')
        return ptx_extend(a, to);
    /* A double cannot hold every 64-bit integer, so a float is rounded directly. */
    if (to.bits == 32)
        return encode(is_signed ? (float)(int64_t)a : (float)a, to, instruction->modifiers);
    return encode(is_signed ? (double)(int64_t)a : (double)a, to, instruction->modifiers);
}

/* Converts a NaN to or from a double. It keeps its sign, and as much of its payload as fits. */
static uint64_t convert_nan(double nan, ptx_type to)
{
    const double quiet = nan_from(nan, 0, 0);
    unsigned fp_flags = 0;
    return to.bits == 64   ? ptx_bits_of_double(quiet)
           : to.bits == 32 ? ptx_bits_of_float((float)quiet)
                           : ga_half_from_double(quiet, &fp_flags);
}

static uint64_t convert(const ptx_instruction *instruction, uint64_t a)
{
    const ptx_type from = instruction->source_type, to = instruction->type;
    if (from.kind != 'f')
        return from_integer(instruction, ptx_extend(a, from));

    /* In cvt, .ftz applies only to an f32 source or result. */
    const uint32_t modifiers = instruction->modifiers, unflushed = modifiers & ~PTX_FTZ;
    double value = decode(a, from, from.bits == 32 ? modifiers : unflushed);
    if (modifiers & PTX_INTEGRAL)
        value = rint(value);
    if (isnan(value) && to.kind == 'f' && (from.bits == 64 || to.bits == 64) &&
        !(modifiers & PTX_SAT))
        return convert_nan(
            from.bits == 32 && modifiers & PTX_FTZ ? ptx_float_of(0x7fffffff) : value, to);
    if (to.kind == 'f')
        return encode(value, to, to.bits == 32 ? modifiers : unflushed);
    if (isnan(value))
        return from.bits == 64 || to.bits == 64 ? ptx_extend((uint64_t)1 << (to.bits - 1), to) : 0;
    return saturate((__int128)fmax(fmin(value, 0x1p64), -0x1p64), to);
}

void sim_convert(sim_warp *warp, const sim_op *op, sim_lanes lanes)
{
    start_rounding(op->instruction->modifiers);
    SIM_COMPUTE(warp, op, lanes, convert(op->instruction, a));
    end_rounding(op->instruction->modifiers);
}

/* Comparisons */

static inline bool holds(const ptx_instruction *instruction, ptx_type type, uint64_t a, uint64_t b)
{
    unsigned outcome;
    if (type.kind == 'f') {
        const uint32_t modifiers = instruction->modifiers;
        const double x = decode(a, type, modifiers), y = decode(b, type, modifiers);
        outcome = x < y ? PTX_LESS : x > y ? PTX_GREATER : x == y ? PTX_EQUAL : PTX_UNORDERED;
    } else {
        const uint64_t x = ptx_extend(a, type), y = ptx_extend(b, type);
        outcome = ptx_is_less(type, x, y) ? PTX_LESS : x == y ? PTX_EQUAL : PTX_GREATER;
    }
    return outcome & instruction->condition;
}

/* Returns setp's two predicates, as bits 0 and 1. */
static unsigned compare(const ptx_instruction *instruction, uint64_t a, uint64_t b, uint64_t c)
{
    const ptx_type type = instruction->source_type;
    const bool first = holds(instruction, type.is_pair ? HALF : type, a, b);
    const bool second = type.is_pair ? holds(instruction, HALF, a >> 16, b >> 16) : !first;
    const unsigned both = first | second << 1, other = c & 1 ? 3 : 0;
    switch (instruction->operation) {
    case PTX_BY_AND: return both & other;
    case PTX_BY_OR: return both | other;
    case PTX_BY_XOR: return both ^ other;
    default: return both;
    }
}

void sim_set_predicates(sim_warp *warp, const sim_op *op, sim_lanes lanes)
{
    uint64_t both[PTX_WARP_SIZE] = {0};
    SIM_COMPUTE(warp, op, lanes, both[lane] = compare(op->instruction, a, b, c));
    SIM_WHOLE_ROW (lane)
        both[lane] >>= 1;
    sim_write_result(warp, op, 1, lanes, both);
}

/* The result of set: where a comparison holds, 1.0 or an integer of all ones, and otherwise 0. */
static uint64_t value_of(const ptx_instruction *instruction, unsigned predicates)
{
    const bool is_pair = instruction->source_type.is_pair;
    const ptx_type type = instruction->type;
    const uint64_t truth = type.kind == 'f' ? encode(1, is_pair ? HALF : type, 0) : UINT64_MAX;
    const uint64_t first = predicates & 1 ? truth : 0, second = predicates & 2 ? truth : 0;
    return is_pair ? (first & 0xffff) | second << 16 : first;
}

void sim_set_value(sim_warp *warp, const sim_op *op, sim_lanes lanes)
{
    SIM_COMPUTE(warp, op, lanes, value_of(op->instruction, compare(op->instruction, a, b, c)));
}
