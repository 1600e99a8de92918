/* The integer and logic instructions, for any type and modifiers. instructions.def gives each one's
 * result, in terms of the functions here. */
#include <stdlib.h>

#include "simulator/machine/internal.h"

static uint64_t low_bits(uint64_t count)
{
    return count >= 64 ? UINT64_MAX : ((uint64_t)1 << count) - 1;
}

static uint64_t shift_right(ptx_type type, uint64_t a, uint32_t count)
{
    if (type.kind == 's')
        return (uint64_t)((int64_t)a >> (count < 63 ? count : 63));
    return count < 64 ? a >> count : 0;
}

static uint64_t multiply(const ptx_instruction *instruction, uint64_t a, uint64_t b)
{
    const ptx_type type = instruction->type;
    if (!(instruction->modifiers & PTX_HI))
        return a * b;
    if (type.kind == 's')
        return (uint64_t)((__int128)(int64_t)a * (int64_t)b >> type.bits);
    return (uint64_t)((unsigned __int128)a * b >> type.bits);
}

static uint64_t multiply_24(const ptx_instruction *instruction, uint64_t a, uint64_t b)
{
    const ptx_type type = {instruction->type.kind, 24, false};
    return ptx_extend(a, type) * ptx_extend(b, type) >> (instruction->modifiers & PTX_HI ? 16 : 0);
}

/* Returns a + b + carry_in, or a - b - carry_in. With .cc, it also sets the carry, or the
 * borrow. */
static uint64_t add(const ptx_instruction *instruction, uint64_t a, int sign, uint64_t b,
                    uint64_t carry_in, uint64_t *carry)
{
    if (instruction->modifiers & PTX_SAT) {
        const int64_t sum = (int32_t)a + (int64_t)sign * (int32_t)b;
        return sum < INT32_MIN ? INT32_MIN : sum > INT32_MAX ? INT32_MAX : sum;
    }
    if (instruction->modifiers & PTX_CC) {
        const uint64_t mask = low_bits(instruction->type.bits);
        const __int128 sum = (a & mask) + sign * ((__int128)(b & mask) + carry_in);
        *carry = sum < 0 || sum > mask;
    }
    return a + sign * (b + carry_in);
}

/* Returns the quotient or the remainder. PTX does not define division by zero, and a GPU gives all
 * ones for both. */
static uint64_t divide(ptx_type type, uint64_t a, uint64_t b, bool wants_remainder)
{
    if (b == 0)
        return UINT64_MAX;
    if (type.kind != 's')
        return wants_remainder ? a % b : a / b;
    if (b == UINT64_MAX) /* the host would trap on INT64_MIN / -1 */
        return wants_remainder ? 0 : -a;
    return wants_remainder ? (int64_t)a % (int64_t)b : (int64_t)a / (int64_t)b;
}

static uint64_t dot_bytes(const ptx_instruction *instruction, uint64_t a, uint64_t b)
{
    const ptx_type a_type = {instruction->type.kind, 8, false};
    const ptx_type b_type = {instruction->source_type.kind, 8, false};
    uint64_t sum = 0;
    for (int shift = 0; shift < 32; shift += 8)
        sum += ptx_extend(a >> shift, a_type) * ptx_extend(b >> shift, b_type);
    return sum;
}

/* Computes lop3. At each bit position, the bits of a, b and c form a number from 0 to 7, which
 * selects a bit of the truth table. */
static uint64_t look_up_logic(uint64_t a, uint64_t b, uint64_t c, uint64_t truth_table)
{
    uint64_t result = 0;
    for (int i = 0; i < 8; i++)
        if (truth_table >> i & 1)
            result |= (i & 4 ? a : ~a) & (i & 2 ? b : ~b) & (i & 1 ? c : ~c);
    return result;
}

static uint64_t funnel_shift(uint32_t modifiers, uint64_t both, uint32_t count)
{
    count = modifiers & PTX_WRAP ? count % 32 : count < 32 ? count : 32;
    return modifiers & PTX_LEFT ? both << count >> 32 : both >> count;
}

static uint64_t find_highest_bit(const ptx_instruction *instruction, uint64_t a)
{
    const uint64_t bits = ptx_is_less(instruction->type, a, 0) ? ~a : a;
    if (!bits)
        return UINT32_MAX;
    const int position = 63 - __builtin_clzll(bits);
    return instruction->modifiers & PTX_SHIFTAMT ? instruction->type.bits - 1 - position : position;
}

static uint64_t find_nth_set_bit(uint32_t mask, uint32_t position, int64_t n)
{
    if (n == 0)
        return position < 32 && mask >> position & 1 ? position : UINT32_MAX;
    for (const int step = n > 0 ? 1 : -1; position < 32; position += step) {
        n -= mask >> position & 1 ? step : 0;
        if (n == 0)
            return position;
    }
    return UINT32_MAX;
}

static uint64_t reverse_bits(uint64_t a, int count)
{
    uint64_t reversed = 0;
    for (int i = 0; i < count; i++)
        reversed = reversed << 1 | (a >> i & 1);
    return reversed;
}

static uint64_t extract_field(ptx_type type, uint64_t a, uint8_t position, uint8_t length)
{
    const ptx_type field = {type.kind, length < 64 ? length : 64, false};
    return length ? ptx_extend(shift_right(type, a, position), field) : 0;
}

static uint64_t insert_field(uint64_t field, uint64_t base, uint8_t position, uint8_t length)
{
    if (position >= 64)
        return base;
    const uint64_t mask = low_bits(length) << position;
    return (base & ~mask) | (field << position & mask);
}

/* Computes bmsk, which sets `length` bits from `position` up. */
static uint64_t make_mask(uint32_t modifiers, uint32_t position, uint32_t length)
{
    if (modifiers & PTX_WRAP)
        return low_bits(length % 32) << position % 32;
    return position < 32 ? low_bits(length < 32 ? length : 32) << position : 0;
}

/* Computes prmt. Each four bits of the selector pick a byte. If the highest of the four is set,
 * that byte's sign bit fills the result's byte instead. */
static uint64_t permute_bytes(uint64_t bytes, uint64_t selector)
{
    uint64_t result = 0;
    for (int i = 0; i < 4; i++, selector >>= 4) {
        const uint64_t byte = bytes >> 8 * (selector & 7) & 0xff;
        result |= (selector & 8 ? 0xff * (byte >> 7) : byte) << 8 * i;
    }
    return result;
}

SIM_INLINE uint64_t compute(const ptx_instruction *instruction, uint64_t a, uint64_t b, uint64_t c,
                            uint64_t d, uint64_t *carry)
{
    const ptx_type type = instruction->type;
    const uint32_t count = b; /* a shift's count has 32 bits whatever the type */
    a = ptx_extend(a, type);
    b = ptx_extend(b, type);
    switch (instruction->opcode) {
#define INTEGER(opcode, name, kinds, operands, modifiers, result)                                  \
    case PTX_##opcode: return (result);
#include "simulator/ptx/instructions.def"
    default: abort(); /* only INTEGER rows are bound to this handler */
    }
}

uint64_t sim_compute_integer(const ptx_instruction *instruction, const uint64_t *sources)
{
    uint64_t carry = 0;
    return compute(instruction, sources[0], sources[1], sources[2], sources[3], &carry);
}

void sim_compute_integers(sim_warp *warp, const sim_op *op, sim_lanes lanes)
{
    const ptx_operand carry = {.kind = PTX_REGISTER, .start = PTX_CARRY_START};
    uint64_t d[PTX_WARP_SIZE], carries[PTX_WARP_SIZE];
    sim_read_source(warp, op, 3, d);
    sim_read_row(warp, &warp->active, &carry, carries);
    SIM_COMPUTE(warp, op, lanes, compute(op->instruction, a, b, c, d[lane], &carries[lane]));
    if (op->instruction->modifiers & PTX_CC)
        sim_write_row(&warp->active, &carry, lanes, carries);
}
