/* The interpreter's loop, and the instructions that steer it.
 *
 * Each lane has its own program counter, as on a GPU since Volta. The lanes that are at the same
 * instruction run it together. When lanes have diverged, those that are furthest behind run first,
 * so that they catch up with the others and the warp reconverges. */
#include "core/integers.h"
#include "simulator/machine/internal.h"

enum {
    INSTRUCTION_FUEL = 8, /* the fuel for every instruction, on top of its fuel for each lane */
    FUEL_BETWEEN_CHECKS = 1 << 20,
};

/* Faults */

/* Returns the location of the innermost of the user's calls that a lane is in, or 0. */
static uint32_t location_of_caller(const sim_warp *warp, unsigned lane)
{
    uint32_t location = 0;
    for (uint32_t depth = warp->depth[lane]; depth && !location; depth--)
        location = warp->block->machine->ptx->instructions[warp->frames[depth].call[lane]].location;
    return location;
}

uint32_t sim_location(const sim_warp *warp, unsigned lane, const ptx_instruction *instruction)
{
    return instruction->location ? instruction->location : location_of_caller(warp, lane);
}

uint32_t sim_where_it_ended(const sim_warp *warp, unsigned lane)
{
    return warp->last_branch[lane];
}

void sim_raise(const sim_warp *warp, const sim_op *op, sim_fault fault)
{
    fault.location = sim_location(warp, sim_first_lane(fault.lanes), op->instruction);
    SIM_NOTIFY(warp->block->machine, fault, warp, &fault);
}

void sim_refuse(sim_block *block, ptx_text unsupported, uint32_t location)
{
    if (block->is_stopped || !sim_require_order(block))
        return;
    block->machine->unsupported = unsupported;
    block->machine->unsupported_location = location;
    sim_stop(block, SIM_UNSUPPORTED);
}

void sim_refuse_instruction(sim_warp *warp, const sim_op *op, sim_lanes lanes)
{
    const ptx_instruction *instruction = op->instruction;
    sim_refuse(warp->block, instruction->name,
               sim_location(warp, sim_first_lane(lanes), instruction));
}

/* Runs a hint, such as a prefetch, which changes no result and never faults. */
void sim_ignore(__attribute__((unused)) sim_warp *warp, __attribute__((unused)) const sim_op *op,
                __attribute__((unused)) sim_lanes lanes)
{
}

/* Control flow */

SIM_SIMD void sim_branch(sim_warp *warp, const sim_op *op, sim_lanes lanes)
{
    const sim_module *module = warp->block->machine->launch->module;
    const uint32_t target = module->ptx.lists[op->instruction->list];
    if (op->leads_to_return)
        sim_fill_lanes(warp->last_branch, lanes, op->instruction->location);
    if (lanes == warp->active.lanes)
        warp->active.op = &module->ops[target];
    else
        sim_send(warp, lanes, target);
}

/* A switch statement's jump table. */
void sim_branch_by_index(sim_warp *warp, const sim_op *op, sim_lanes lanes)
{
    const uint32_t *targets = warp->block->machine->ptx->lists + op->instruction->list;
    uint64_t indexes[PTX_WARP_SIZE];
    sim_read_source(warp, op, 0, indexes);
    SIM_EACH_LANE (lane, lanes) {
        const uint32_t index = indexes[lane];
        if (index < op->instruction->list_count) {
            sim_send(warp, 1U << lane, targets[index]);
        } else {
            sim_raise(warp, op, (sim_fault){.kind = SIM_FAULT_WILD_CALL, .lanes = 1U << lane});
            sim_exit(warp, op, 1U << lane);
        }
    }
}

void sim_trap(sim_warp *warp, const sim_op *op, sim_lanes lanes)
{
    sim_raise(warp, op, (sim_fault){.kind = SIM_FAULT_TRAP, .lanes = lanes});
    sim_exit(warp, op, lanes);
}

/* Lets the other lanes and warps of the block run before these lanes go on. */
void sim_yield(sim_warp *warp, const sim_op *op, sim_lanes lanes)
{
    warp->yielded |= lanes;
    sim_send(warp, lanes, sim_pc_of(warp, op) + 1);
}

/* The loop */

/* Chooses the group to run: the one in the deepest call, and among those, the one furthest behind.
 * Returns the `order` of the instruction at which it will have caught up with the next group. */
SIM_INLINE uint32_t choose_group(sim_warp *warp, sim_lanes candidates)
{
    sim_group best = sim_first_group(warp, candidates);
    uint32_t next_order = UINT32_MAX;
    SIM_EACH_GROUP (group, warp, candidates & ~best.lanes) {
        if (group.depth > best.depth) {
            best = group;
            next_order = UINT32_MAX;
        } else if (group.depth == best.depth) {
            next_order = ga_min(next_order, ga_max(group.op->order, best.op->order));
            best = group.op->order < best.op->order ? group : best;
        }
    }
    warp->active = best;
    warp->areas[SIM_REGISTERS] = best.registers;
    return next_order;
}

/* Checks for an interrupt and for the end of the block's fuel. Returns true if the block may go on.
 * It is called once in each FUEL_BETWEEN_CHECKS, and at once when the block is stopped. */
static bool check_limits(const sim_warp *warp, const sim_op *op)
{
    sim_block *block = warp->block;
    sim_check_interrupts(block);
    if (!block->is_stopped && block->fuel >= block->fuel_limit) {
        sim_raise(warp, op, (sim_fault){.kind = SIM_FAULT_ENDLESS, .lanes = warp->active.lanes});
        sim_stop(block, SIM_STOPPED);
    }
    block->next_check =
        ga_min((int64_t)block->fuel + FUEL_BETWEEN_CHECKS, (int64_t)block->fuel_limit);
    return !block->is_stopped;
}

__attribute__((noinline)) static void show_instruction(sim_warp *warp, const sim_op *op)
{
    SIM_NOTIFY(warp->block->machine, instruction, warp, op);
}

/* Runs the active group until it loses a lane, or reaches `next_order`. */
SIM_INLINE void run_group(sim_warp *warp, uint32_t next_order)
{
    sim_block *block = warp->block;
    const sim_lanes together = warp->active.lanes;
    const uint64_t lane_count = __builtin_popcount(together);
    const bool is_general = block->machine->launch->is_general;
    /* A call ends the group, so instructions with no location of their own all have one caller. */
    const uint32_t caller = location_of_caller(warp, sim_first_lane(together));
    do {
        const sim_op *op = warp->active.op++;
        sim_tally *tally = &block->tallies[op->location ? op->location : caller];
        tally->instructions++;
        tally->lanes += lane_count;
        sim_use_fuel(block, INSTRUCTION_FUEL + lane_count * op->lane_fuel);
        if (block->fuel >= block->next_check && !check_limits(warp, op))
            return;
        if (op->is_watched | warp->is_watched)
            show_instruction(warp, op);
        const sim_lanes lanes = sim_pass_guard(warp, op, together);
        if (lanes)
            (is_general ? op->general_handler : op->handler)(warp, op, lanes);
    } while (warp->active.lanes == together && warp->active.op->order < next_order);
    if (warp->active.lanes)
        sim_send(warp, warp->active.lanes, sim_pc_of(warp, warp->active.op));
}

SIM_SIMD void sim_run_warp(sim_warp *warp)
{
    warp->yielded = 0;
    while (!warp->block->is_stopped && sim_runnable(warp) & ~warp->yielded) {
        sim_use_fuel(warp->block, INSTRUCTION_FUEL);
        run_group(warp, choose_group(warp, sim_runnable(warp) & ~warp->yielded));
    }
}
