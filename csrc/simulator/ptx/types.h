/* Reads a register's bits as a value of one of PTX's types.
 *
 * A register may be wider than an instruction's type. The instruction takes only the low bits that
 * its type has, so a result may leave anything above those. */
#pragma once

#include <string.h>

#include "simulator/ptx/ptx.h"

/* Keeps the low bits that a type has, and sign-extends or zero-extends them to 64 bits. */
static inline uint64_t ptx_extend(uint64_t value, ptx_type type)
{
    const uint64_t top = (uint64_t)1 << (type.bits - 1), sign = type.kind == 's' ? top : 0;
    return ((value & (2 * top - 1)) ^ sign) - sign;
}

/* Compares two integers that have been extended. */
static inline bool ptx_is_less(ptx_type type, uint64_t a, uint64_t b)
{
    return type.kind == 's' ? (int64_t)a < (int64_t)b : a < b;
}

static inline float ptx_float_of(uint64_t bits)
{
    return (union {
               uint32_t bits;
               float value;
           }){(uint32_t)bits}
        .value;
}

static inline double ptx_double_of(uint64_t bits)
{
    return (union {
               uint64_t bits;
               double value;
           }){bits}
        .value;
}

static inline uint32_t ptx_bits_of_float(float value)
{
    return (union {
               float value;
               uint32_t bits;
           }){value}
        .bits;
}

static inline uint64_t ptx_bits_of_double(double value)
{
    return (union {
               double value;
               uint64_t bits;
           }){value}
        .bits;
}

/* Load and store a value of 1, 2, 4 or 8 bytes. Each size has its own case, because a memcpy of a
 * constant size compiles to one instruction. */
static inline uint64_t ptx_load_bits(const void *from, int bytes)
{
    uint64_t bits_64;
    uint32_t bits_32;
    uint16_t bits_16;
    switch (bytes) {
    case 4: memcpy(&bits_32, from, 4); return bits_32;
    case 8: memcpy(&bits_64, from, 8); return bits_64;
    case 2: memcpy(&bits_16, from, 2); return bits_16;
    default: return *(const unsigned char *)from;
    }
}

static inline void ptx_store_bits(void *to, uint64_t bits, int bytes)
{
    switch (bytes) {
    case 4: memcpy(to, &bits, 4); break;
    case 8: memcpy(to, &bits, 8); break;
    case 2: memcpy(to, &bits, 2); break;
    default: memcpy(to, &bits, 1);
    }
}
