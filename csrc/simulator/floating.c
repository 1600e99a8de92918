/* Floating-point instructions, conversions and comparisons.
 *
 * Halves and floats are computed as doubles and then rounded. A double has more than twice their
 * digits, so rounding twice gives the same as rounding once. bfloat16 needs nothing here: for
 * compute_75, its header does the arithmetic in floats. */
#include <fenv.h>
#include <float.h>
#include <math.h>

#include "cpu/half.h"
#include "simulator/arithmetic.h"

static const ptx_type HALF = {'f', 16, false};
static const double LARGEST_HALF = 65504;

int sim_rounding_mode(const ptx_instruction *instruction)
{
    const uint32_t modifiers = instruction->modifiers;
    return modifiers & PTX_RZ   ? FE_TOWARDZERO
           : modifiers & PTX_RM ? FE_DOWNWARD
           : modifiers & PTX_RP ? FE_UPWARD
                                : FE_TONEAREST;
}

static double smallest_normal(ptx_type type)
{
    return type.bits == 64 ? DBL_MIN : type.bits == 32 ? FLT_MIN : 0x1p-14;
}

static inline double decode(uint64_t bits, ptx_type type, uint32_t modifiers)
{
    const double value = type.bits == 32   ? sim_float_of(bits)
                         : type.bits == 64 ? sim_double_of(bits)
                                           : ga_half_to_float(bits);
    return modifiers & PTX_FTZ && fabs(value) < smallest_normal(type) ? copysign(0, value) : value;
}

/* The host has no halves, so scale the last digit of one to 1, and round to a whole number. */
static double round_to_half(double value)
{
    if (value == 0 || isinf(value))
        return value;
    const int exponent = ilogb(value), last_digit = (exponent < -14 ? -14 : exponent) - 10;
    const double rounded = ldexp(rint(ldexp(value, -last_digit)), last_digit);
    if (fabs(rounded) <= LARGEST_HALF)
        return rounded;
    const int mode = fegetround();
    const bool is_outward = mode == FE_TONEAREST || mode == (value > 0 ? FE_UPWARD : FE_DOWNWARD);
    return copysign(is_outward ? INFINITY : LARGEST_HALF, value);
}

/* A GPU rounds as if there were no subnormals, and then flushes. Doubling the value first gives it
 * the digit that it would otherwise have lost. */
static bool is_flushed(double value, ptx_type type)
{
    const double doubled = type.bits == 16   ? round_to_half(2 * value)
                           : type.bits == 32 ? (float)(2 * value)
                                             : 2 * value;
    return fabs(doubled) < 2 * smallest_normal(type);
}

/* A GPU has one NaN for halves and one for floats. Only doubles keep a NaN's payload. */
static inline uint64_t encode(double value, ptx_type type, uint32_t modifiers)
{
    if (modifiers & PTX_SAT)
        value = value > 1 ? 1 : value > 0 ? value : 0;
    if (modifiers & PTX_FTZ && !isnan(value) && is_flushed(value, type))
        value = copysign(0, value);
    if (type.bits == 64)
        return sim_bits_of_double(value);
    if (type.bits == 32)
        return isnan(value) ? 0x7fffffff : sim_bits_of_float((float)value);
    unsigned fp_flags = 0;
    return isnan(value) ? 0x7fff : ga_half_from_double(round_to_half(value), &fp_flags);
}

/* Hosts differ in which NaN they give, so the GPU's choice is spelled out. */
static double nan_from(double a, double b, double c)
{
    const uint64_t quiet = 0x0008000000000000, invalid = 0xfff8000000000000;
    const double first = isnan(b) ? b : isnan(c) ? c : a;
    return sim_double_of(isnan(first) ? sim_bits_of_double(first) | quiet : invalid);
}

/* A number beats a NaN, and -0 is less than +0. */
static double extreme(double a, double b, bool wants_least)
{
    if (isnan(a) || isnan(b))
        return isnan(a) ? b : a;
    const bool a_is_less = a < b || (a == b && signbit(a));
    return a_is_less == wants_least ? a : b;
}

/* A double cannot hold this sum exactly, so for floats the host must round it. A subnormal sum is
 * left for encode to flush. */
static inline double multiply_add(ptx_type type, uint32_t modifiers, double a, double b, double c)
{
    if (type.bits != 32 || (modifiers & PTX_FTZ && fabs(a * b + c) < FLT_MIN))
        return fma(a, b, c);
    return fmaf((float)a, (float)b, (float)c);
}

/* The approximate instructions get the exact value here, which a GPU misses by a few digits. */
static inline double evaluate(const ptx_instruction *instruction, ptx_type type, double a, double b,
                              double c)
{
    switch (instruction->opcode) {
    case PTX_ADD: return a + b;
    case PTX_SUB: return a - b;
    case PTX_MUL: return a * b;
    case PTX_MAD: return multiply_add(type, instruction->modifiers, a, b, c);
    case PTX_DIV: return a / b;
    case PTX_ABS: return fabs(a);
    case PTX_NEG: return -a;
    case PTX_MIN: return extreme(a, b, true);
    case PTX_MAX: return extreme(a, b, false);
    case PTX_RCP: return 1 / a;
    case PTX_SQRT: return sqrt(a);
    case PTX_RSQRT: return 1 / sqrt(a);
    case PTX_SIN: return sin(a);
    case PTX_COS: return cos(a);
    case PTX_LG2: return log2(a);
    case PTX_EX2: return exp2(a);
    default: return tanh(a);
    }
}

static inline uint64_t compute(const ptx_instruction *instruction, ptx_type type, uint64_t a_bits,
                               uint64_t b_bits, uint64_t c_bits)
{
    const uint32_t modifiers = instruction->modifiers;
    const double a = decode(a_bits, type, modifiers), b = decode(b_bits, type, modifiers),
                 c = decode(c_bits, type, modifiers);
    const double result = evaluate(instruction, type, a, b, c);
    return encode(isnan(result) ? nan_from(a, b, c) : result, type, modifiers);
}

/* testp counts a zero as normal. */
static unsigned classify(double value, ptx_type type)
{
    if (!isfinite(value))
        return isnan(value) ? PTX_NAN : PTX_INFINITE;
    return value != 0 && fabs(value) < smallest_normal(type) ? PTX_SUBNORMAL : PTX_NORMAL;
}

uint64_t sim_floating(const ptx_instruction *instruction, uint64_t a, uint64_t b, uint64_t c)
{
    const ptx_type type = instruction->type;
    if (instruction->opcode == PTX_TESTP)
        return (classify(decode(a, type, 0), type) & instruction->condition) != 0;
    if (instruction->opcode == PTX_COPYSIGN) {
        const uint64_t sign = (uint64_t)1 << (type.bits - 1);
        return (a & sign) | (b & ~sign);
    }
    if (!type.is_pair)
        return compute(instruction, type, a, b, c);
    return compute(instruction, HALF, a, b, c) |
           compute(instruction, HALF, a >> 16, b >> 16, c >> 16) << 16;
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
        return sim_extend(a, to);
    /* A double cannot hold every 64-bit integer, so a float is rounded directly. */
    if (to.bits == 32)
        return encode(is_signed ? (float)(int64_t)a : (float)a, to, instruction->modifiers);
    return encode(is_signed ? (double)(int64_t)a : (double)a, to, instruction->modifiers);
}

/* To or from a double, a NaN keeps its sign and as much of its payload as fits. */
static uint64_t convert_nan(double nan, ptx_type to)
{
    const double quiet = nan_from(nan, 0, 0);
    unsigned fp_flags = 0;
    return to.bits == 64   ? sim_bits_of_double(quiet)
           : to.bits == 32 ? sim_bits_of_float((float)quiet)
                           : ga_half_from_double(quiet, &fp_flags);
}

uint64_t sim_convert(const ptx_instruction *instruction, uint64_t a)
{
    const ptx_type from = instruction->source_type, to = instruction->type;
    if (from.kind != 'f')
        return from_integer(instruction, sim_extend(a, from));

    /* Here .ftz applies to floats alone. */
    const uint32_t modifiers = instruction->modifiers, unflushed = modifiers & ~PTX_FTZ;
    double value = decode(a, from, from.bits == 32 ? modifiers : unflushed);
    if (modifiers & PTX_INTEGRAL)
        value = rint(value);
    if (isnan(value) && to.kind == 'f' && (from.bits == 64 || to.bits == 64) &&
        !(modifiers & PTX_SAT))
        return convert_nan(
            from.bits == 32 && modifiers & PTX_FTZ ? sim_float_of(0x7fffffff) : value, to);
    if (to.kind == 'f')
        return encode(value, to, to.bits == 32 ? modifiers : unflushed);
    if (isnan(value))
        return from.bits == 64 || to.bits == 64 ? sim_extend((uint64_t)1 << (to.bits - 1), to) : 0;
    return saturate((__int128)fmax(fmin(value, 0x1p64), -0x1p64), to);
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
        const uint64_t x = sim_extend(a, type), y = sim_extend(b, type);
        outcome = sim_is_less(type, x, y) ? PTX_LESS : x == y ? PTX_EQUAL : PTX_GREATER;
    }
    return outcome & instruction->condition;
}

unsigned sim_setp(const ptx_instruction *instruction, uint64_t a, uint64_t b, uint64_t c)
{
    const ptx_type type = instruction->source_type;
    const bool first = holds(instruction, type.is_pair ? HALF : type, a, b);
    const bool second = type.is_pair ? holds(instruction, HALF, a >> 16, b >> 16) : !first;
    const unsigned both = first | second << 1, other = c & 1 ? 3 : 0;
    switch (instruction->operation) {
    case PTX_AND: return both & other;
    case PTX_OR: return both | other;
    case PTX_XOR: return both ^ other;
    default: return both;
    }
}

uint64_t sim_set_value(const ptx_instruction *instruction, unsigned predicates)
{
    const bool is_pair = instruction->source_type.is_pair;
    const ptx_type type = instruction->type;
    const uint64_t truth = type.kind == 'f' ? encode(1, is_pair ? HALF : type, 0) : UINT64_MAX;
    const uint64_t first = predicates & 1 ? truth : 0, second = predicates & 2 ? truth : 0;
    return is_pair ? (first & 0xffff) | second << 16 : first;
}
