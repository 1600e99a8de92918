/* What the machine's files offer each other. */
#pragma once

#include "simulator/machine/observer.h"
#include "simulator/ptx/addresses.h"
#include "simulator/ptx/types.h"

/* Calls a hook of every observer that has it. */
#define SIM_NOTIFY(machine, hook, ...)                                                             \
    for (const sim_observer *const *each_ = (machine)->observers; *each_; each_++)                 \
        if ((*each_)->hook)                                                                        \
    (*each_)->hook(__VA_ARGS__)

/* The handlers that instructions.def names. Those of its INTEGER and FLOATING rows come first. */
sim_handler sim_compute_integers, sim_compute_floats;
#define OTHER(opcode, name, kinds, operands, modifiers, handler) sim_handler handler;
#include "simulator/ptx/instructions.def"

/* Operands */

/* Reads an operand for every lane. Only the values of the group's lanes have a meaning. */
SIM_INLINE void sim_read_row(const sim_warp *warp, const sim_group *group,
                             const ptx_operand *operand, uint64_t *restrict values)
{
    const sim_block *block = warp->block;
    const uint32_t index = operand->index;
    const void *row = group->registers + operand->start;
    uint64_t offset = operand->offset;
    if (operand->kind == PTX_SPECIAL)
        row = index < PTX_NTID ? warp->specials[index] : block->specials[index - PTX_NTID];
    if (operand->kind == PTX_VARIABLE && block->machine->ptx->variables[index].space == PTX_LOCAL)
        offset += (uint64_t)group->depth << PTX_DEPTH_SHIFT;

    if (operand->lane_bytes == sizeof(uint64_t))
        SIM_WHOLE_ROW (lane)
            values[lane] = ((const sim_u64 *)row)[lane] + offset;
    else if (operand->lane_bytes || operand->kind == PTX_SPECIAL)
        SIM_WHOLE_ROW (lane)
            values[lane] = ((const sim_u32 *)row)[lane] + offset;
    else if (operand->kind == PTX_REGISTER)
        SIM_WHOLE_ROW (lane)
            values[lane] = (sim_mask_of(*(const sim_u32 *)row, lane) & 1) + offset;
    else
        SIM_WHOLE_ROW (lane)
            values[lane] = offset;
}

/* registers.c: writes these lanes of a register. */
void sim_write_row(const sim_group *group, const ptx_operand *destination, sim_lanes lanes,
                   const uint64_t *values);

static inline void sim_write_result(const sim_warp *warp, const sim_op *op, int n, sim_lanes lanes,
                                    const uint64_t *values)
{
    if (n < op->instruction->destination_count)
        sim_write_row(&warp->active, &op->instruction->destinations[n], lanes, values);
}

/* Sets each lane's result to an expression of that lane's first three sources: a, b and c. */
#define SIM_COMPUTE(warp, op, lanes, expression)                                                   \
    do {                                                                                           \
        uint64_t rows_[3][PTX_WARP_SIZE];                                                          \
        for (int n_ = 0; n_ < 3; n_++)                                                             \
            sim_read_source(warp, op, n_, rows_[n_]);                                              \
        SIM_EACH_LANE (lane, lanes) {                                                              \
            __attribute__((unused)) const uint64_t a = rows_[0][lane], b = rows_[1][lane],         \
                                                   c = rows_[2][lane];                             \
            rows_[0][lane] = (expression);                                                         \
        }                                                                                          \
        sim_write_result(warp, op, 0, lanes, rows_[0]);                                            \
    } while (0)

/* Lanes */

/* Returns the group of the first of these lanes: all of them that are at its instruction and call
 * depth. None of the lanes may be active, because an active lane's `pc` is stale. */
SIM_INLINE sim_group sim_first_group(const sim_warp *warp, sim_lanes lanes)
{
    if (!lanes)
        return (sim_group){0};
    const uint32_t pc = warp->pc[sim_first_lane(lanes)], depth = warp->depth[sim_first_lane(lanes)];
    const sim_op *op = &warp->block->machine->launch->module->ops[pc];
    lanes &= sim_lanes_equal_to(warp->pc, pc);
    if (warp->frame_count > 1)
        lanes &= sim_lanes_equal_to(warp->depth, depth);
    return (sim_group){lanes, depth, op, warp->frames[depth].registers[op->function]};
}

#define SIM_EACH_GROUP(group, warp, among)                                                         \
    for (sim_group ungrouped_ = {.lanes = (among)}, group;                                         \
         ((group) = sim_first_group(warp, ungrouped_.lanes)).lanes;                                \
         ungrouped_.lanes &= ~(group).lanes)

SIM_INLINE uint32_t sim_pc_of(const sim_warp *warp, const sim_op *op)
{
    return op - warp->block->machine->launch->module->ops;
}

/* Takes lanes out of the active group. They will go on from `pc`. */
SIM_INLINE void sim_send(sim_warp *warp, sim_lanes lanes, uint32_t pc)
{
    sim_fill_lanes(warp->pc, lanes, pc);
    warp->active.lanes &= ~lanes;
}

static inline sim_lanes sim_runnable(const sim_warp *warp)
{
    return warp->live & ~(warp->at_barrier | warp->at_warp_barrier);
}

/* warp.c */

/* Runs a warp until each of its lanes has ended, waits or has yielded. */
void sim_run_warp(sim_warp *warp);
sim_handler sim_refuse_instruction;
void sim_refuse(sim_block *block, ptx_text unsupported, uint32_t location);
/* Tells the observers of a fault of these lanes, at this instruction. */
void sim_raise(const sim_warp *warp, const sim_op *op, sim_fault fault);

/* The fixed order of blocks; see grid.c. */
typedef struct {
    int64_t count, stride, inverse;
} sim_order;

static inline uint32_t sim_block_at(sim_order order, uint32_t position)
{
    return (position + 1) * order.stride % order.count;
}

static inline uint32_t sim_position_of(sim_order order, uint32_t number)
{
    return (number * order.inverse + order.count - 1) % order.count;
}

/* waiting.c: runs the remaining blocks on one core. The first `started` blocks of the order have
 * run in the state `first`, and `waits` is true if the last of them has not ended. */
void sim_run_in_order(sim_block *first, bool waits, sim_order order, uint32_t started);

/* forecast.c */

enum { SIM_FORECAST_BLOCKS = 63 };

/* The fuel that each of a launch's first blocks has used, in rising order. */
typedef struct {
    uint64_t fuels[SIM_FORECAST_BLOCKS];
    uint32_t blocks;
} sim_forecast;

/* Adds the block that has just ended. Returns true if the next must run alone too. Otherwise the
 * forecast is complete, and if the launch is too long, this has stopped it. */
bool sim_needs_another_block(sim_forecast *forecast, sim_block *block);

/* block.c */

/* Allocates the state that a block runs in. Returns NULL if there is no memory. */
sim_block *sim_new_block(sim_machine *machine);
uint64_t sim_fuel_for_a_block(const sim_launch *launch);
void sim_start_block(sim_block *block, uint32_t number, uint32_t position);
/* Runs a block until it ends, or until it seems to wait for another. Returns true if it waits. */
bool sim_run_block(sim_block *block);
/* Stops the block if the launch was interrupted, or was stopped on another core. */
void sim_check_interrupts(sim_block *block);
void sim_free_block(sim_block *block);

/* polls.c: guesses when a block waits for another. Each `address` is in global memory, and is that
 * of a request's first lane. */
void sim_forget_polls(sim_block *block);
void sim_note_poll(sim_block *block, uint64_t address);
void sim_note_change(sim_block *block, uint64_t address);
bool sim_seems_to_wait(sim_block *block);

/* barriers.c: lets threads go on, when every live thread of the block waits. */
void sim_release_block(sim_block *block);

/* frames.c */
enum { SIM_MAX_STACK_BYTES = 1 << 29 }; /* the limit on all of a block's frames together */
/* Gives the warp a frame at this depth, with the function's registers. Returns false if the stack
 * is full, or if there is no memory. */
bool sim_prepare_frame(sim_warp *warp, uint32_t depth, const ptx_function *function);
/* Prepares the frame for a call by some of the active lanes. Returns the lanes whose stack would
 * overflow on a GPU. */
sim_lanes sim_push_frame(sim_warp *warp, const sim_op *call, sim_lanes lanes,
                         const ptx_function *function);
/* Drops the frames of the warp's calls, and makes the kernel's frame as it was when new. */
void sim_reset_frames(sim_warp *warp);
void sim_free_frames(sim_warp *warp, uint32_t kept);

/* memory.c: finds the allocation that an address was meant for. `depth` is the call depth of the
 * lanes that use the address. */
sim_place sim_locate(const sim_warp *warp, uint32_t depth, uint64_t address);

/* backup.c: saves the pages that hold these bytes, unless they are saved already. */
void sim_save(sim_block *block, sim_backup *backup, int64_t start, int64_t end);

/* values.c: carries out a request. Returns true if it may have changed memory. */
bool sim_move_values(const sim_request *request);

/* floating.c: the sum of two values of a floating-point type. */
uint64_t sim_add_floats(ptx_type type, uint32_t modifiers, uint64_t a, uint64_t b);

/* simd.c: a SIMD handler, and the widths of the operands that it takes. sim_find_simd_form returns
 * the one that gives the same results as an instruction's general handler, or NULL. */
typedef struct {
    sim_handler *handler;
    uint32_t result_bytes, source_bytes[3]; /* bytes per lane, or 0 for a predicate */
} sim_simd_form;
const sim_simd_form *sim_find_simd_form(const ptx_instruction *instruction);
sim_handler sim_load_parameter;

/* printf.c: run one lane's printf, or its failed assert. `format`, `arguments` and `condition` are
 * addresses in the simulated memory. */
int sim_printf(const sim_warp *warp, const sim_op *call, unsigned lane, uint64_t format,
               uint64_t arguments);
void sim_fail_assert(const sim_warp *warp, const sim_op *call, unsigned lane, uint64_t condition);
