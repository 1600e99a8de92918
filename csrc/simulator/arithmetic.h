/* What one thread computes for one instruction.
 *
 * A register holds 64 bits whatever its type. Whoever reads it takes only the low bits that the
 * type has, so a result may leave anything above those. */
#pragma once

#include "simulator/ptx.h"

/* Takes a type's bits, and extends them with its sign if it has one. */
static inline uint64_t sim_extend(uint64_t value, ptx_type type)
{
    const uint64_t top = (uint64_t)1 << (type.bits - 1), sign = type.kind == 's' ? top : 0;
    return ((value & (2 * top - 1)) ^ sign) - sign;
}

/* Of two integers that are extended already. */
static inline bool sim_is_less(ptx_type type, uint64_t a, uint64_t b)
{
    return type.kind == 's' ? (int64_t)a < (int64_t)b : a < b;
}

static inline float sim_float_of(uint64_t bits)
{
    return (union {
               uint32_t bits;
               float value;
           }){(uint32_t)bits}
        .value;
}

static inline double sim_double_of(uint64_t bits)
{
    return (union {
               uint64_t bits;
               double value;
           }){bits}
        .value;
}

static inline uint32_t sim_bits_of_float(float value)
{
    return (union {
               float value;
               uint32_t bits;
           }){value}
        .bits;
}

static inline uint64_t sim_bits_of_double(double value)
{
    return (union {
               double value;
               uint64_t bits;
           }){value}
        .bits;
}

uint64_t sim_integer(const ptx_instruction *instruction, uint64_t a, uint64_t b, uint64_t c,
                     uint64_t d, uint64_t *carry);

/* These two round in the host's current mode, so the caller sets it to the instruction's. */
uint64_t sim_floating(const ptx_instruction *instruction, uint64_t a, uint64_t b, uint64_t c);
uint64_t sim_convert(const ptx_instruction *instruction, uint64_t a);
int sim_rounding_mode(const ptx_instruction *instruction);

/* The two results of setp, in bits 0 and 1; and the one of set. */
unsigned sim_setp(const ptx_instruction *instruction, uint64_t a, uint64_t b, uint64_t c);
uint64_t sim_set_value(const ptx_instruction *instruction, unsigned predicates);

/* What an atomic leaves in memory. */
uint64_t sim_atomic(const ptx_instruction *instruction, ptx_space space, uint64_t old, uint64_t b,
                    uint64_t c);
