/* Sets of a warp's lanes, and rows, which hold a value for each lane.
 *
 * The loops over a whole row have no branches, so that the compiler turns them into SIMD code. */
#pragma once

#include <string.h>

#include "simulator/ptx/ptx.h"

/* SIM_SIMD compiles a function twice: for every x86-64 processor, and for those with AVX2 and FMA.
 * The dynamic loader picks one, which needs GCC 12 and glibc. It is off under the thread sanitizer,
 * because the loader picks before the sanitizer is ready. */
#if defined(__x86_64__) && __GNUC__ >= 12 && defined(__GLIBC__) && !defined(__SANITIZE_THREAD__)
#define SIM_SIMD __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define SIM_SIMD
#endif

/* Forces inlining, so that a function is compiled for the same processor as its SIM_SIMD caller. */
#define SIM_INLINE static inline __attribute__((always_inline))

/* A bit for each lane of a warp. */
typedef uint32_t sim_lanes;

#define SIM_ALL_LANES UINT32_MAX

#define SIM_EACH_LANE(lane, lanes)                                                                 \
    for (sim_lanes rest_ = (lanes), lane; rest_ && ((lane) = __builtin_ctz(rest_), true);          \
         rest_ &= rest_ - 1)

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name to declare
#define SIM_WHOLE_ROW(lane) for (int lane = 0; (lane) < PTX_WARP_SIZE; (lane)++)

SIM_INLINE unsigned sim_first_lane(sim_lanes lanes)
{
    return __builtin_ctz(lanes);
}

/* Returns 1 << lane. It comes from a table, since SSE2 cannot shift each value by its own count. */
SIM_INLINE sim_lanes sim_bit_of(int lane)
{
#define FOUR(bit) (bit), (bit) << 1, (bit) << 2, (bit) << 3
#define SIXTEEN(bit) FOUR(bit), FOUR((bit) << 4), FOUR((bit) << 8), FOUR((bit) << 12)
    static const sim_lanes bits[PTX_WARP_SIZE] = {SIXTEEN(1U), SIXTEEN(1U << 16)};
#undef FOUR
#undef SIXTEEN
    return bits[lane];
}

/* Returns all ones if the lane is one of these, and otherwise 0. */
SIM_INLINE int32_t sim_mask_of(sim_lanes lanes, int lane)
{
    return -((lanes & sim_bit_of(lane)) != 0);
}

SIM_INLINE sim_lanes sim_lanes_equal_to(const uint32_t *row, uint32_t value)
{
    sim_lanes equal = 0;
    SIM_WHOLE_ROW (lane)
        equal |= -(row[lane] == value) & sim_bit_of(lane);
    return equal;
}

SIM_INLINE void sim_fill_lanes(uint32_t *row, sim_lanes lanes, uint32_t value)
{
    SIM_WHOLE_ROW (lane)
        row[lane] ^= (row[lane] ^ value) & sim_mask_of(lanes, lane);
}

/* Types that may alias any other. A register has no type of its own: one instruction may write a
 * float, and the next read its bits. */
typedef uint32_t __attribute__((may_alias)) sim_u32;
typedef uint64_t __attribute__((may_alias)) sim_u64;

/* Copies a row 32 bytes at a time. A memcpy would store 16 at a time, and the next instruction's
 * 32-byte loads would stall until those stores had reached the cache. */
SIM_INLINE void sim_copy_row(void *restrict to, const void *restrict from, size_t lane_bytes)
{
    typedef unsigned char __attribute__((vector_size(32), aligned(1), may_alias)) piece;
#pragma GCC unroll 8
    for (size_t i = 0; i < PTX_WARP_SIZE * lane_bytes / sizeof(piece); i++)
        ((piece *)to)[i] = ((const piece *)from)[i];
}

/* Copies these lanes' values, of 4 or 8 bytes, from one row to another. */
SIM_INLINE void sim_copy_lanes(void *restrict to, const void *restrict from, size_t lane_bytes,
                               sim_lanes lanes)
{
    sim_u32 *to_32 = to;
    sim_u64 *to_64 = to;
    const sim_u32 *from_32 = from;
    const sim_u64 *from_64 = from;
    if (lanes == SIM_ALL_LANES)
        sim_copy_row(to, from, lane_bytes);
    else if (lane_bytes == sizeof(uint32_t))
        SIM_WHOLE_ROW (lane)
            to_32[lane] ^= (to_32[lane] ^ from_32[lane]) & sim_mask_of(lanes, lane);
    else
        SIM_WHOLE_ROW (lane)
            to_64[lane] ^= (to_64[lane] ^ from_64[lane]) & sim_mask_of(lanes, lane);
}

/* Sets these lanes' bits of a predicate. */
SIM_INLINE void sim_copy_bits(void *predicate, sim_lanes bits, sim_lanes lanes)
{
    sim_u32 *word = predicate;
    *word ^= (*word ^ bits) & lanes;
}
