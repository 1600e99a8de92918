/* The simulated address space. Every variable and array lies alone in 256 GiB of it, so an overrun
 * never reaches a neighbour, and an address says which array it was meant for:
 *
 *     63          54 53          38 37                    0
 *     | call depth  | allocation   | start + byte offset  |
 *
 * The module's variables are the first allocations, and the launch's arrays follow. Only a local
 * variable has a call depth, since recursion makes several of it. A whole program's arrays lie
 * among the host's addresses instead; see sim_array. */
#pragma once

#include "simulator/ptx.h"

enum {
    SIM_OFFSET_BITS = 38,
    SIM_DEPTH_SHIFT = 54,
    SIM_MAX_DEPTH = 1 << (64 - SIM_DEPTH_SHIFT),
    /* Leaves out the addresses below 2^48, where null and the host's pointers are. */
    SIM_FIRST_ALLOCATION = 1 << (48 - SIM_OFFSET_BITS),
    SIM_MAX_ALLOCATIONS = (1 << (SIM_DEPTH_SHIFT - SIM_OFFSET_BITS)) - SIM_FIRST_ALLOCATION,
    SIM_FIRST_FUNCTION = 1 << 30, /* a function's address is this plus its index */
};
#define SIM_MAX_BYTES ((uint64_t)1 << (SIM_OFFSET_BITS - 2))

/* Each starts near the middle of its range, but not evenly spaced, or a[i + 2^36] would be b[i]. */
static inline uint64_t sim_address(uint32_t allocation)
{
    const uint64_t skew = (uint64_t)(uint16_t)(allocation * 40503) << 19;
    return ((uint64_t)(SIM_FIRST_ALLOCATION + allocation) << SIM_OFFSET_BITS) + 2 * SIM_MAX_BYTES +
           skew;
}

/* It is out of range for a wild address. */
static inline uint32_t sim_allocation_of(uint64_t address)
{
    return (uint16_t)(address >> SIM_OFFSET_BITS) - (uint32_t)SIM_FIRST_ALLOCATION;
}

static inline int64_t sim_offset_of(uint64_t address)
{
    const uint64_t range = (uint64_t)1 << SIM_OFFSET_BITS;
    return (int64_t)(address % range - sim_address(sim_allocation_of(address)) % range);
}

/* Shared memory also has addresses of 32 bits, over which its variables spread in the same way. The
 * nth of them, counting from 1, starts a little after n << shift. */
static inline int sim_shared_shift(const ptx_module *module)
{
    return __builtin_clz(module->shared_count | 1);
}

static inline uint32_t sim_shared_start(uint32_t n, int shift)
{
    return (n << shift) + (n % 7 << (shift - 5));
}

static inline uint64_t sim_generic_to_shared(const ptx_module *module, uint64_t address)
{
    const uint32_t i = sim_allocation_of(address);
    if (i >= module->variable_count || module->variables[i].space != PTX_SHARED)
        return 0;
    const uint64_t start =
        sim_shared_start(module->variables[i].offset + 1, sim_shared_shift(module));
    return start + sim_offset_of(address);
}

static inline uint64_t sim_shared_to_generic(const ptx_module *module, uint32_t address)
{
    const int shift = sim_shared_shift(module);
    const uint32_t n = (address + (1U << (shift - 1))) >> shift;
    if (n - 1 >= module->shared_count)
        return address;
    return sim_address(module->shared_variables[n - 1]) +
           (int32_t)(address - sim_shared_start(n, shift));
}
