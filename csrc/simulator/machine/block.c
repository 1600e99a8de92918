/* One block: makes its state, starts it, and gives its warps turns until it ends or waits. */
#include <stdlib.h>

#include "simulator/machine/internal.h"

/* A block's fuel limit is BLOCK_FUEL, plus FUEL_PER_BYTE for each byte of the buffers. A block that
 * passes it is reported as endless. BLOCK_FUEL lasts a second or two, and FUEL_PER_BYTE lets a
 * single thread loop over arrays of any size. */
#define BLOCK_FUEL UINT64_C(600000000)
enum { FUEL_PER_BYTE = 48 };

/* Stopping */

void sim_stop(sim_block *block, sim_status status)
{
    /* The results of a stopped launch depend on which blocks ran first, so it needs one core. */
    if (block->machine->is_parallel && (status == SIM_STOPPED || status == SIM_NO_MEMORY))
        status = SIM_NEEDS_ORDER;
    sim_status running = SIM_FINISHED;
    atomic_compare_exchange_strong(&block->machine->status, &running, status);
    block->is_stopped = true;
    block->next_check = 0;
}

bool sim_require_order(sim_block *block)
{
    sim_machine *machine = block->machine;
    if (machine->is_parallel)
        sim_stop(block, SIM_NEEDS_ORDER);
    else
        machine->needs_order = true;
    return !machine->is_parallel;
}

void sim_check_interrupts(sim_block *block)
{
    const sim_launch *launch = block->machine->launch;
    if (block->machine->status != SIM_FINISHED ||
        (!block->is_on_helper && launch->is_interrupted(launch->context)))
        sim_stop(block, SIM_INTERRUPTED);
}

void *sim_checked(sim_block *block, void *allocated)
{
    if (!allocated)
        sim_stop(block, SIM_NO_MEMORY);
    return allocated;
}

void *sim_allocate(sim_block *block, size_t bytes)
{
    return sim_checked(block, sim_arena_allocate(&block->machine->arena, bytes));
}

/* A block's state */

/* Splits a flat index into x, y and z, of which x varies fastest. */
static void unravel(uint32_t flat, const uint32_t extents[3], uint32_t xyz[3])
{
    for (int axis = 0; axis < 3; axis++) {
        xyz[axis] = flat % extents[axis];
        flat /= extents[axis];
    }
}

static void set_special(sim_block *block, int special, uint32_t value)
{
    SIM_WHOLE_ROW (lane)
        block->specials[special - PTX_NTID][lane] = value;
}

static void number_lane(sim_warp *warp, unsigned lane)
{
    const uint32_t own = 1U << lane, below = own - 1;
    uint32_t values[PTX_NTID] = {
        [PTX_LANEID] = lane,
        [PTX_WARPID] = warp->index,
        [PTX_LANEMASK_EQ] = own,
        [PTX_LANEMASK_LT] = below,
        [PTX_LANEMASK_LE] = below | own,
        [PTX_LANEMASK_GE] = ~below,
        [PTX_LANEMASK_GT] = ~(below | own),
    };
    unravel(warp->index * PTX_WARP_SIZE + lane, warp->block->machine->launch->block,
            &values[PTX_TID]);
    for (int i = 0; i < PTX_NTID; i++)
        warp->specials[i][lane] = values[i];
}

static bool set_up_warp(sim_block *block, sim_warp *warp)
{
    const sim_launch *launch = block->machine->launch;
    warp->block = block;
    warp->index = warp - block->warps;
    warp->areas[SIM_WARP_SPECIALS] = (unsigned char *)warp->specials;
    warp->areas[SIM_BLOCK_SPECIALS] = (unsigned char *)block->specials;
    warp->areas[SIM_CONSTANTS] = launch->module->constants;
    SIM_WHOLE_ROW (lane)
        number_lane(warp, lane);
    return sim_prepare_frame(warp, 0, launch->kernel);
}

sim_block *sim_new_block(sim_machine *machine)
{
    const sim_launch *launch = machine->launch;
    sim_block *block =
        sim_arena_allocate(&machine->arena, sizeof *block + machine->warp_count * sizeof(sim_warp));
    if (!block)
        return NULL;
    block->machine = machine;
    block->next = atomic_exchange(&machine->blocks, block);
    block->variables = sim_allocate(block, machine->ptx->variable_count * sizeof(void *));
    block->requests = sim_allocate(block, launch->module->access_count * sizeof(void *));
    block->tallies = sim_allocate(block, machine->ptx->location_count * sizeof(sim_tally));
    for (int axis = 0; axis < 3; axis++) {
        set_special(block, PTX_NTID + axis, launch->block[axis]);
        set_special(block, PTX_NCTAID + axis, launch->grid[axis]);
    }
    set_special(block, PTX_WARP_SZ, PTX_WARP_SIZE);
    set_special(block, PTX_DYNAMIC_SMEM_SIZE, launch->dynamic_shared_bytes);
    for (sim_warp *warp = block->warps; warp < sim_end_of_warps(block); warp++)
        if (!set_up_warp(block, warp))
            return NULL;
    block->kernel_stack_bytes = block->stack_bytes;
    return block->is_stopped ? NULL : block;
}

void sim_free_block(sim_block *block)
{
    for (sim_warp *warp = block->warps; warp < sim_end_of_warps(block); warp++) {
        sim_free_frames(warp, 0);
        free(warp->frames);
    }
}

/* Running */

uint64_t sim_fuel_for_a_block(const sim_launch *launch)
{
    return BLOCK_FUEL + FUEL_PER_BYTE * launch->memory_bytes;
}

SIM_SIMD void sim_start_block(sim_block *block, uint32_t number, uint32_t position)
{
    const sim_machine *machine = block->machine;
    const sim_launch *launch = machine->launch;
    block->number = number;
    block->position = position;
    block->first_thread = number * machine->block_threads;
    block->fuel_at_start = block->fuel;
    block->clock_readings = 0;
    block->fuel_limit = block->fuel + sim_fuel_for_a_block(launch);
    block->stack_bytes = block->kernel_stack_bytes;
    sim_forget_polls(block);

    uint32_t xyz[3];
    unravel(number, launch->grid, xyz);
    for (int axis = 0; axis < 3; axis++)
        set_special(block, PTX_CTAID + axis, xyz[axis]);
    for (const sim_allocation *shared = block->shared; shared; shared = shared->next)
        memset(shared->data, 0, shared->size);

    for (sim_warp *warp = block->warps; warp < sim_end_of_warps(block); warp++) {
        const uint32_t threads = machine->block_threads - warp->index * PTX_WARP_SIZE;
        warp->first_thread = block->first_thread + warp->index * PTX_WARP_SIZE;
        warp->live = threads < PTX_WARP_SIZE ? (1U << threads) - 1 : SIM_ALL_LANES;
        warp->live_at_barrier = warp->live;
        memset(warp->last_branch, 0, sizeof warp->last_branch);
        warp->polls = 0;
        warp->is_watched = launch->is_general;
        sim_send(warp, SIM_ALL_LANES, launch->kernel->first_instruction);
        memset(warp->depth, 0, sizeof warp->depth);
        sim_reset_frames(warp);
    }
    SIM_NOTIFY(machine, start_block, block);
}

bool sim_run_block(sim_block *block)
{
    while (!block->is_stopped) {
        bool is_live = false, can_run = false;
        for (sim_warp *warp = block->warps; warp < sim_end_of_warps(block); warp++) {
            sim_use_fuel(block, 2); /* checking a warp takes time, even if the warp only waits */
            sim_run_warp(warp);
            is_live |= warp->live != 0;
            can_run |= sim_runnable(warp) != 0;
        }
        if (!is_live || block->is_stopped)
            break;
        if (!can_run)
            sim_release_block(block);
        if (sim_seems_to_wait(block))
            return true;
    }
    block->busiest =
        sim_busier(block->busiest, (sim_effort){block->number, block->fuel - block->fuel_at_start});
    const uint64_t watched = block->machine->launch->watched;
    if (watched - block->first_thread < block->machine->block_threads)
        sim_stop(block, SIM_STOPPED);
    return false;
}
