/* The addresses of a module's variables. Each variable lies alone in 64 GiB of address space, so
 * an overrun never reaches a neighbour, and an address says which variable it was meant for:
 *
 *     63          51 50          36 35                    0
 *     | call depth  | variable     | start + byte offset  |
 *
 * Only a local variable has a call depth, since recursion makes several copies of it. The memory
 * that cudaMalloc gives lies below 2^48, among the host's addresses; see sim_buffer. */
#pragma once

#include "simulator/ptx/ptx.h"

enum {
    PTX_OFFSET_BITS = 36,
    PTX_DEPTH_SHIFT = 51,
    PTX_MAX_DEPTH = 1 << (64 - PTX_DEPTH_SHIFT),
    PTX_FIRST_VARIABLE = 1 << (48 - PTX_OFFSET_BITS),
    PTX_MAX_VARIABLES = (1 << (PTX_DEPTH_SHIFT - PTX_OFFSET_BITS)) - PTX_FIRST_VARIABLE,
    PTX_FIRST_FUNCTION = 1 << 30, /* a function's address is this plus its index */
};
#define PTX_MAX_BYTES ((uint64_t)1 << (PTX_OFFSET_BITS - 2))

/* Returns a variable's address, which is near the middle of its range. The starts are not evenly
 * spaced, so that a[i + 2^36] is not taken for b[i]. */
static inline uint64_t ptx_address(uint32_t variable)
{
    const uint64_t skew = (uint64_t)(uint16_t)(variable * 40503) << 17;
    return ((uint64_t)(PTX_FIRST_VARIABLE + variable) << PTX_OFFSET_BITS) + 2 * PTX_MAX_BYTES +
           skew;
}

/* Returns the index of an address's variable. If it has none, the index is out of range. */
static inline uint32_t ptx_variable_of(uint64_t address)
{
    const uint64_t without_depth = address % ((uint64_t)1 << PTX_DEPTH_SHIFT);
    return (uint32_t)(without_depth >> PTX_OFFSET_BITS) - PTX_FIRST_VARIABLE;
}

static inline int64_t ptx_offset_of(uint64_t address)
{
    const uint64_t range = (uint64_t)1 << PTX_OFFSET_BITS;
    return (int64_t)(address % range - ptx_address(ptx_variable_of(address)) % range);
}

/* Shared memory also has addresses of 32 bits, over which its variables spread in the same way. The
 * nth of them, counting from 1, starts a little after n << shift. */
static inline int ptx_shared_shift(const ptx_module *module)
{
    return __builtin_clz(module->shared_count | 1);
}

static inline uint32_t ptx_shared_start(uint32_t n, int shift)
{
    return (n << shift) + (n % 7 << (shift - 5));
}

static inline uint64_t ptx_generic_to_shared(const ptx_module *module, uint64_t address)
{
    const uint32_t i = ptx_variable_of(address);
    if (i >= module->variable_count || module->variables[i].space != PTX_SHARED)
        return 0;
    const uint64_t start =
        ptx_shared_start(module->variables[i].offset + 1, ptx_shared_shift(module));
    return start + ptx_offset_of(address);
}

static inline uint64_t ptx_shared_to_generic(const ptx_module *module, uint32_t address)
{
    const int shift = ptx_shared_shift(module);
    const uint32_t n = (address + (1U << (shift - 1))) >> shift;
    if (n - 1 >= module->shared_count)
        return address;
    return ptx_address(module->shared_variables[n - 1]) +
           (int32_t)(address - ptx_shared_start(n, shift));
}
