/* Traces each register of a function back to its origins: the kernel's parameters that it is
 * computed from, and what makes it vary, which is an axis of the grid, a loop or a load. */
#pragma once

#include "simulator/ptx/ptx.h"

/* The bits of `varies`: the three axes, a value from memory, and then the loops. Two loops may get
 * the same bit. */
enum { PTX_AXES = 7, PTX_LOADED = 8 };

typedef struct {
    uint64_t parameters, varies;
    bool is_computed;      /* the value comes from arithmetic, and is not a plain copy */
    bool has_block_index;  /* it is computed from blockIdx */
    bool has_thread_index; /* it is computed from threadIdx, or from the lane's number */
    uint32_t write_count;
    const ptx_instruction *write; /* the register's write that is deepest in loops */
} ptx_origins;

/* A function, with the origins of each of its registers. */
typedef struct {
    const ptx_module *module;
    const ptx_function *function;
    ptx_instruction *instructions;
    ptx_origins *registers; /* NULL if there was no memory; the caller frees it */
} ptx_traced;

ptx_traced ptx_trace(const ptx_module *module, const ptx_function *function);
ptx_origins ptx_origins_of(const ptx_traced *traced, ptx_operand operand);

/* Returns the bit of the innermost loop around an instruction, or 0. */
uint64_t ptx_loop_around(const ptx_traced *traced, const ptx_instruction *instruction);

/* Returns where a conditional branch goes, or NULL for any other instruction. */
const ptx_instruction *ptx_target_of(const ptx_traced *traced, const ptx_instruction *branch);

/* guards.c sets each instruction's `grid_guard`. uses.c sets the members that describe a load or a
 * store, such as `is_poll`, and returns false if out of memory. */
void ptx_mark_grid_guards(const ptx_traced *kernel);
bool ptx_mark_accesses(const ptx_traced *traced);
