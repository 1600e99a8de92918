/* Arithmetic on counts and sizes. */
#pragma once

#include <stdint.h>

#define GA_KIB ((int64_t)1 << 10)
#define GA_MIB ((int64_t)1 << 20)

enum {
    GA_VECTOR_BYTES = 16, /* the widest load that every GPU has */
    GA_LINE_BYTES = 128,  /* a GPU's cache line, which a warp's loads are coalesced into */
    GA_SECTOR_BYTES = 32, /* the least that it reads or writes of one */
    GA_WARP_THREADS = 32,
    GA_WARP_BYTES = GA_WARP_THREADS * GA_VECTOR_BYTES, /* what a warp moves in vectors */
};

static inline int64_t ga_min(int64_t x, int64_t y)
{
    return x < y ? x : y;
}

static inline int64_t ga_max(int64_t x, int64_t y)
{
    return x > y ? x : y;
}

static inline int64_t ga_clamp(int64_t x, int64_t low, int64_t high)
{
    return ga_min(ga_max(x, low), high);
}

static inline int64_t ga_abs(int64_t x)
{
    return x < 0 ? -x : x;
}

static inline int64_t ga_ceil_div(int64_t x, int64_t divisor)
{
    return x / divisor + (x % divisor != 0);
}

/* The bytes from an address up to a multiple of unit, a power of two. An aligned one gives 0. */
static inline int64_t ga_to_boundary(const void *address, int64_t unit)
{
    return (int64_t)(-(uintptr_t)address % (uintptr_t)unit);
}

static inline int64_t ga_round_up(int64_t x, int64_t unit)
{
    return ga_ceil_div(x, unit) * unit;
}

/* The largest power of two that is at most x, for x of 1 or more. */
static inline int64_t ga_floor_pow2(int64_t x)
{
    return (int64_t)1 << (63 - __builtin_clzll((uint64_t)x));
}

/* The largest power of two that divides x, up to `most`, which is one itself. */
static inline int ga_alignment(int64_t x, int64_t most)
{
    return 1 << __builtin_ctzll((uint64_t)(x | most));
}
