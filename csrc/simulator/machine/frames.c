/* A warp's frames: its registers and local memory at each depth of calls.
 *
 * On a GPU both start with whatever an earlier block left. Here they start with a fixed pattern, so
 * that a result is the same on any number of cores. It is not zeros, which would hide a sum that
 * was never set to 0. */
#include <stdlib.h>

#include "core/integers.h"
#include "simulator/machine/internal.h"

enum { PATTERN = 0xcd };

static bool reserve_stack(sim_block *block, int64_t bytes)
{
    block->stack_bytes += bytes;
    return block->stack_bytes <= SIM_MAX_STACK_BYTES;
}

static bool add_frame(sim_warp *warp, uint64_t local_bytes)
{
    sim_block *block = warp->block;
    if (warp->frame_count == PTX_MAX_DEPTH || local_bytes > SIM_MAX_STACK_BYTES ||
        !reserve_stack(block, PTX_WARP_SIZE * (int64_t)local_bytes))
        return false;
    sim_frame *frame = sim_checked(block, SIM_APPEND(warp->frames, warp->frame_count));
    if (!frame)
        return false;
    frame->registers = calloc(block->machine->ptx->function_count, sizeof *frame->registers);
    frame->local = malloc(PTX_WARP_SIZE * local_bytes + 1);
    frame->local_bytes = local_bytes;
    if (!sim_checked(block, frame->registers) || !sim_checked(block, frame->local))
        return false;
    memset(frame->local, PATTERN, PTX_WARP_SIZE * local_bytes);
    return true;
}

bool sim_prepare_frame(sim_warp *warp, uint32_t depth, const ptx_function *function)
{
    sim_block *block = warp->block;
    const sim_module *module = block->machine->launch->module;
    if (depth == warp->frame_count &&
        !add_frame(warp, depth ? module->local_bytes : function->local_bytes))
        return false;
    unsigned char **registers = &warp->frames[depth].registers[function - module->ptx.functions];
    if (*registers)
        return true;
    const int64_t bytes = ga_round_up(function->frame_bytes, PTX_ROW_ALIGNMENT);
    if (!reserve_stack(block, bytes))
        return false;
    *registers = sim_checked(block, aligned_alloc(PTX_ROW_ALIGNMENT, bytes));
    if (!*registers)
        return false;
    memset(*registers, PATTERN, bytes);
    return true;
}

sim_lanes sim_push_frame(sim_warp *warp, const sim_op *call, sim_lanes lanes,
                         const ptx_function *function)
{
    const sim_launch *launch = warp->block->machine->launch;
    const ptx_function *functions = launch->module->ptx.functions;
    const uint32_t depth = warp->active.depth + 1;
    if (!sim_prepare_frame(warp, depth, function)) {
        if (!launch->frame_sizes || !launch->frame_sizes[function - functions])
            return lanes;
        /* The GPU's stack is not full yet, so the call has passed only the simulator's limit. */
        static const char what[] = "calls that nest this deeply";
        sim_refuse(warp->block, (ptx_text){what, sizeof what - 1}, call->location);
        return 0;
    }
    sim_lanes overflowing = 0;
    SIM_EACH_LANE (lane, launch->frame_sizes ? lanes : 0) {
        const uint32_t before = depth > 1 ? warp->frames[depth - 1].stack[lane]
                                          : launch->frame_sizes[launch->kernel - functions];
        warp->frames[depth].stack[lane] = before + launch->frame_sizes[function - functions];
        overflowing |= (sim_lanes)(warp->frames[depth].stack[lane] > launch->stack_limit) << lane;
    }
    return overflowing;
}

void sim_free_frames(sim_warp *warp, uint32_t kept)
{
    while (warp->frame_count > kept) {
        const sim_frame *frame = &warp->frames[--warp->frame_count];
        for (uint32_t i = 0; frame->registers && i < warp->block->machine->ptx->function_count; i++)
            free(frame->registers[i]);
        free((void *)frame->registers);
        free(frame->local);
    }
}

void sim_reset_frames(sim_warp *warp)
{
    const sim_machine *machine = warp->block->machine;
    const ptx_function *kernel = machine->launch->kernel;
    const sim_frame *frame = warp->frames;
    sim_free_frames(warp, 1);
    unsigned char *registers = frame->registers[kernel - machine->ptx->functions];
    memset(registers + PTX_CARRY_START, PATTERN, sizeof(sim_lanes));
    for (uint32_t i = 0; i < kernel->unset_count; i++) {
        const ptx_operand unset = machine->ptx->unset_registers[kernel->first_unset + i];
        memset(registers + unset.start, PATTERN,
               unset.lane_bytes ? (size_t)unset.lane_bytes * PTX_WARP_SIZE : sizeof(sim_lanes));
    }
    if (frame->local_bytes)
        memset(frame->local, PATTERN, PTX_WARP_SIZE * frame->local_bytes);
}
