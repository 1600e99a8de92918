/* Runs a launch: sets up its memory and warps, and runs each block to its end. */
#include <fenv.h>
#include <stdlib.h>
#include <string.h>

#include "core/integers.h"
#include "simulator/state.h"

/* A block that takes more steps than these is called endless. The first is a few seconds' worth.
 * The second lets a single thread loop over arrays of any size. */
#define BLOCK_STEPS UINT64_C(600000000)
enum { STEPS_PER_BYTE = 48 };

enum {
    SET_WORDS = 1 << 22, /* 128 MiB at most, and far more than a launch's threads need */
    MAX_SHARED_BYTES = 1 << 20,
};

static void set_up_variable(sim_state *sim, const ptx_variable *variable,
                            sim_allocation *allocation)
{
    const sim_launch *launch = sim->launch;
    allocation->space = variable->space;
    allocation->size = variable->is_dynamic && variable->space == PTX_SHARED
                           ? launch->dynamic_shared_bytes
                           : variable->size;
    allocation->stamp_shift = 2;
    if (variable->space == PTX_GLOBAL || variable->space == PTX_CONST) {
        allocation->data = launch->variables + variable->offset;
    } else if (variable->space == PTX_PARAM) {
        const ptx_function *kernel = &sim->module->functions[launch->kernel];
        const bool is_ours = variable->offset + variable->size <= kernel->parameter_bytes;
        allocation->data = is_ours ? launch->parameters + variable->offset : NULL;
    } else if (variable->space == PTX_SHARED && allocation->size <= MAX_SHARED_BYTES) {
        allocation->data = sim_checked(sim, calloc(allocation->size + 1, 1));
    }
    if (!allocation->data && variable->space != PTX_LOCAL)
        allocation->size = 0; /* another kernel's, which this one cannot use */
}

/* Gives the bytes of the arrays. */
static uint64_t set_up_memory(sim_state *sim)
{
    const uint32_t variables = sim->module->variable_count,
                   count = variables + sim->launch->array_count;
    sim->allocations = sim_checked(sim, calloc(count + 1, sizeof *sim->allocations));
    if (!sim->allocations)
        return 0;
    sim->allocation_count = count;
    for (uint32_t i = 0; i < variables; i++)
        set_up_variable(sim, &sim->module->variables[i], &sim->allocations[i]);
    uint64_t bytes = 0;
    for (uint32_t i = variables; i < count; i++) {
        sim_array *array = &sim->launch->arrays[i - variables];
        sim->allocations[i] = (sim_allocation){
            .space = PTX_GLOBAL,
            .data = array->data,
            .size = array->size,
            .array = array,
            .stamp_shift = array->element_bytes ? __builtin_ctz(array->element_bytes) : 2,
        };
        bytes += array->size;
    }
    return bytes;
}

/* x varies fastest. */
static void unravel(uint32_t flat, const uint32_t extents[3], uint64_t xyz[3])
{
    for (int axis = 0; axis < 3; axis++) {
        xyz[axis] = flat % extents[axis];
        flat /= extents[axis];
    }
}

static void number_lane(const sim_state *sim, sim_warp *warp, uint32_t warp_index, unsigned lane)
{
    const uint32_t own = 1U << lane, below = own - 1;
    uint64_t values[PTX_NTID] = {
        [PTX_LANEID] = lane,
        [PTX_WARPID] = warp_index,
        [PTX_LANEMASK_EQ] = own,
        [PTX_LANEMASK_LT] = below,
        [PTX_LANEMASK_LE] = below | own,
        [PTX_LANEMASK_GE] = ~below,
        [PTX_LANEMASK_GT] = ~(below | own),
    };
    unravel(warp_index * SIM_WARP_SIZE + lane, sim->launch->block, &values[PTX_TID]);
    for (int i = 0; i < PTX_NTID; i++)
        warp->special[i][lane] = values[i];
}

static void set_up_warps(sim_state *sim)
{
    const sim_launch *launch = sim->launch;
    for (int axis = 0; axis < 3; axis++) {
        sim->special[PTX_NTID + axis] = launch->block[axis];
        sim->special[PTX_NCTAID + axis] = launch->grid[axis];
    }
    sim->special[PTX_WARP_SZ] = SIM_WARP_SIZE;
    sim->special[PTX_DYNAMIC_SMEM_SIZE] = launch->dynamic_shared_bytes;

    const ptx_function *functions = sim->module->functions, *kernel = &functions[launch->kernel];
    for (const ptx_function *f = functions; f < functions + sim->module->function_count; f++)
        if (!f->is_kernel) {
            sim->frame_registers = ga_max(sim->frame_registers, f->registers);
            sim->frame_local_bytes =
                ga_max((int64_t)sim->frame_local_bytes, (int64_t)f->local_bytes);
        }

    const uint32_t count = ga_ceil_div(sim->block_threads, SIM_WARP_SIZE);
    sim->warps = sim_checked(sim, calloc(count, sizeof *sim->warps));
    sim->warp_count = sim->warps ? count : 0;
    for (uint32_t i = 0; i < sim->warp_count; i++) {
        for (unsigned lane = 0; lane < SIM_WARP_SIZE; lane++)
            number_lane(sim, &sim->warps[i], i, lane);
        if (!sim_add_frame(sim, &sim->warps[i], kernel->registers, kernel->local_bytes))
            sim_stop(sim, SIM_NO_MEMORY);
    }
}

static void start_block(sim_state *sim, uint32_t block)
{
    sim->block = block;
    sim->first_thread = block * sim->block_threads;
    unravel(block, sim->launch->grid, &sim->special[PTX_CTAID]);
    sim->clock = 1;
    sim->barrier_clock = 0;
    sim->has_fenced = sim->has_acquired = false;
    for (uint32_t i = sim->module->variable_count; i < sim->allocation_count; i++) {
        sim->spare_words += sim->allocations[i].block_writers.words.count;
        sim_map_clear(&sim->allocations[i].block_writers.words);
    }

    for (uint32_t i = 0; i < sim->warp_count; i++) {
        sim_warp *warp = &sim->warps[i];
        const uint32_t threads = sim->block_threads - i * SIM_WARP_SIZE;
        warp->first_thread = sim->first_thread + i * SIM_WARP_SIZE;
        warp->live = threads < SIM_WARP_SIZE ? (1U << threads) - 1 : UINT32_MAX;
        sim_send(warp, warp->live, sim->module->functions[sim->launch->kernel].first_instruction);
        memset(warp->depth, 0, sizeof warp->depth);
        if (warp->has_pairs)
            memset(warp->pair_synced, 0, sizeof warp->pair_synced);
        warp->synced = warp->has_pairs = false;
    }
}

static void run_block(sim_state *sim)
{
    for (bool is_live = true; is_live && sim->status == SIM_FINISHED;) {
        bool can_run = false;
        is_live = false;
        sim->steps += 2 * (uint64_t)sim->warp_count; /* even a warp that waits costs a look */
        for (sim_warp *warp = sim->warps; warp < sim->warps + sim->warp_count; warp++) {
            sim_run_warp(sim, warp);
            can_run |= sim_runnable(warp) != 0;
            is_live |= warp->live != 0;
        }
        if (is_live && !can_run)
            sim_release_block(sim);
    }
}

/* Stepping by a number that shares no factor with the count visits each block once. */
static uint32_t shuffling_stride(uint32_t count)
{
    for (uint32_t stride = (uint32_t)(0.618 * count) + 1;; stride++) {
        uint32_t divisor = count;
        for (uint32_t rest = stride, next; rest; divisor = rest, rest = next)
            next = divisor % rest;
        if (divisor == 1)
            return stride;
    }
}

static void run_blocks(sim_state *sim, uint64_t steps_per_block)
{
    const uint32_t stride = shuffling_stride(sim->block_count);
    for (uint32_t i = 0, block = 0; i < sim->block_count && sim->status == SIM_FINISHED; i++) {
        block = (block + stride) % sim->block_count;
        start_block(sim, block);
        sim->block_deadline = sim->steps + steps_per_block;
        run_block(sim);
        if ((uint64_t)sim->launch->watched - sim->first_thread < sim->block_threads)
            sim_stop(sim, SIM_STOPPED);
    }
}

static void free_state(sim_state *sim)
{
    for (uint32_t i = 0; i < sim->allocation_count; i++) {
        sim_allocation *allocation = &sim->allocations[i];
        if (allocation->space == PTX_SHARED)
            free(allocation->data);
        for (int j = 0; j < SIM_STAMPS; j++)
            free(allocation->stamps[j]);
        sim_map_clear(&allocation->block_writers.words);
    }
    for (uint32_t i = 0; i < sim->warp_count; i++) {
        for (uint32_t j = 0; j < sim->warps[i].frame_count; j++) {
            free(sim->warps[i].frames[j].registers);
            free(sim->warps[i].frames[j].local);
        }
        free(sim->warps[i].frames);
    }
    free(sim->allocations);
    free(sim->warps);
    free(sim->release_clocks);
    sim_map_clear(&sim->finding_at);
    sim_map_clear(&sim->traffic_at);
}

sim_status sim_run(const sim_launch *launch, sim_results *results)
{
    *results = (sim_results){0};
    sim_state sim = {
        .launch = launch,
        .module = launch->module,
        .results = results,
        .spare_words = SET_WORDS,
        .block_count = launch->grid[0] * launch->grid[1] * launch->grid[2],
        .block_threads = launch->block[0] * launch->block[1] * launch->block[2],
    };
    const uint64_t array_bytes = set_up_memory(&sim);
    set_up_warps(&sim);

    /* The caller may have set its CPU to flush subnormals, and wants its flags left alone. */
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    run_blocks(&sim, BLOCK_STEPS + STEPS_PER_BYTE * array_bytes);
    fesetenv(&callers);

    free_state(&sim);
    return sim.status;
}

void sim_free_results(const sim_launch *launch, sim_results *results)
{
    for (uint32_t i = 0; i < results->finding_count; i++) {
        sim_map_clear(&results->findings[i].threads.words);
        sim_map_clear(&results->findings[i].elements.words);
    }
    for (uint32_t i = 0; i < launch->array_count; i++) {
        free(launch->arrays[i].last_writer);
        free(launch->arrays[i].earlier_writers);
    }
    free(results->findings);
    free(results->traffic);
    free(results->story);
    free(results->output);
}
