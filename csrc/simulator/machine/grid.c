/* Runs a launch's blocks.
 *
 * Every result is that of one fixed order, in which the blocks run one after another. The order is
 * shuffled, so that code which counts on blocks running from 0 up gives a wrong answer here too.
 *
 * Most kernels' blocks have nothing to do with each other, so any order gives that same result, and
 * they can share several cores. The first block runs alone, to show whether the blocks seem
 * independent and have enough work to share. If a later block turns out to depend on the order, the
 * launch stops with SIM_NEEDS_ORDER. Under a time limit, a few more may run alone; see forecast.c.
 */
#include <fenv.h>
#include <sched.h>
#include <stdlib.h>

#include "core/integers.h"
#include "cpu/thread_pool.h"
#include "simulator/machine/internal.h"

enum {
    /* The least work that is worth another core. Waking a helper thread takes about as long. */
    LEAST_FUEL_PER_CORE = 1 << 17,
    /* The work in one chunk, which is the run of blocks that a core takes at a time. */
    CHUNK_FUEL = 1 << 20,
    /* Chunks are made small enough for each core to get this many, so that all end together. */
    LEAST_CHUNKS_PER_CORE = 8,
};

/* The order of blocks */

/* Returns the inverse of `a` modulo `count`, or SIM_NONE if the two share a factor. */
static int64_t inverse_of(int64_t a, int64_t count)
{
    int64_t x = 0, next_x = 1, rest = count, next_rest = a;
    while (next_rest) {
        const int64_t quotient = rest / next_rest;
        const int64_t new_x = x - quotient * next_x, new_rest = rest % next_rest;
        x = next_x, next_x = new_x;
        rest = next_rest, next_rest = new_rest;
    }
    return rest == 1 ? (x + count) % count : SIM_NONE;
}

/* Chooses the shuffled order. Its stride shares no factor with the count, so stepping by it visits
 * each block once. */
static sim_order shuffle(uint32_t count)
{
    uint32_t stride = (uint32_t)(0.618 * count) + 1;
    while (inverse_of(stride, count) == SIM_NONE)
        stride++;
    return (sim_order){count, stride, inverse_of(stride, count)};
}

/* On several cores */

typedef struct {
    sim_block *first; /* the state of the blocks that ran alone; the calling thread reuses it */
    sim_order order;
    uint32_t done; /* the blocks before this position in the order have run */
    uint32_t chunk_blocks;
    atomic_uint next_block, busy_helpers;
} shared_work;

/* Takes chunks of blocks and runs them, until none is left. A chunk's blocks have consecutive
 * numbers, because neighbouring blocks use neighbouring memory. */
static void run_chunks(shared_work *work, sim_block *block)
{
    while (!block->is_stopped && block->machine->status == SIM_FINISHED) {
        const uint32_t start = atomic_fetch_add(&work->next_block, work->chunk_blocks);
        const uint32_t end = ga_min(start + work->chunk_blocks, work->order.count);
        if (start >= end)
            return;
        for (uint32_t number = start; number < end && !block->is_stopped; number++) {
            const uint32_t position = sim_position_of(work->order, number);
            if (position < work->done)
                continue;
            sim_start_block(block, number, position);
            if (sim_run_block(block))
                sim_require_order(block);
        }
    }
}

static void work_on_core(void *context, int thread)
{
    shared_work *work = context;
    if (thread == 0) {
        run_chunks(work, work->first);
        /* Only this thread can see an interrupt, so it keeps looking until the helpers are done. */
        for (; work->busy_helpers; sched_yield())
            sim_check_interrupts(work->first);
        return;
    }
    work->busy_helpers++;
    sim_block *block = sim_new_block(work->first->machine);
    if (block) {
        fesetenv(FE_DFL_ENV);
        block->is_on_helper = true;
        run_chunks(work, block);
    }
    work->busy_helpers--;
}

/* Runs the blocks after the first `done` on several cores. Returns false, and runs none, if there
 * is too little work or a result depends on the order of blocks. */
static bool run_in_parallel(sim_block *first, sim_order order, uint32_t done, int cores)
{
    sim_machine *machine = first->machine;
    const int64_t fuel = (int64_t)first->fuel / done, rest = order.count - done;
    cores =
        (int)ga_min(ga_min(cores, GA_MAX_THREADS), rest / ga_ceil_div(LEAST_FUEL_PER_CORE, fuel));
    cores = (int)ga_min(cores, SIM_MAX_STACK_BYTES / first->stack_bytes);
    if (cores < 2 || machine->needs_order)
        return false;
    const int64_t fair_share = ga_ceil_div(order.count, (int64_t)cores * LEAST_CHUNKS_PER_CORE);
    shared_work work = {.first = first, .order = order, .done = done};
    work.chunk_blocks = ga_min(ga_ceil_div(CHUNK_FUEL, fuel), fair_share);
    machine->is_parallel = machine->has_overlapped = true;
    ga_thread_pool_run(cores, work_on_core, &work);
    machine->is_parallel = false;
    return true;
}

/* The launch */

static void run_sample(sim_block *block, sim_sample sample)
{
    const uint32_t count = block->machine->block_count;
    for (uint64_t i = 0; i < count && block->fuel < sample.fuel && !block->is_stopped; i++) {
        sim_start_block(block, (sample.first + i * sample.stride) % count, i);
        if (sim_run_block(block))
            sim_stop(block, SIM_WAITS);
    }
}

static void run_blocks(sim_machine *machine, int cores)
{
    sim_block *first = sim_new_block(machine);
    if (!first) {
        machine->status = SIM_NO_MEMORY;
        return;
    }
    if (machine->launch->sample.stride) {
        run_sample(first, machine->launch->sample);
        return;
    }
    const sim_order order = shuffle(machine->block_count);
    if (machine->launch->watched != SIM_NONE)
        sim_require_order(first);
    machine->first_block = sim_block_at(order, 0);
    sim_forecast forecast = {0};
    uint32_t started = 0;
    bool waits;
    do {
        sim_start_block(first, sim_block_at(order, started), started);
        waits = sim_run_block(first);
        if (!started++)
            machine->first_fuel = first->fuel;
    } while (!waits && !first->is_stopped && sim_needs_another_block(&forecast, first));
    if (!first->is_stopped && (waits || !run_in_parallel(first, order, started, cores)))
        sim_run_in_order(first, waits, order, started);
}

void sim_run(sim_machine *machine, int cores)
{
    const sim_launch *launch = machine->launch;
    machine->ptx = &launch->module->ptx;
    machine->block_count = launch->grid[0] * launch->grid[1] * launch->grid[2];
    machine->block_threads = launch->block[0] * launch->block[1] * launch->block[2];
    machine->warp_count = ga_ceil_div(machine->block_threads, PTX_WARP_SIZE);
    pthread_mutex_init(&machine->lock, NULL);

    /* The launch runs in the default floating-point environment, since the caller's may flush
     * subnormals. The caller's environment and flags are restored afterwards. */
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    run_blocks(machine, cores);
    fesetenv(&callers);

    for (const sim_block *block = machine->blocks; block; block = block->next)
        for (uint32_t i = 0; block->requests && i < launch->module->access_count; i++)
            if (block->requests[i])
                SIM_NOTIFY(machine, leave_site, block->requests[i]);
}

void sim_free_machine(sim_machine *machine)
{
    SIM_NOTIFY(machine, finish, machine);
    for (sim_block *block = machine->blocks; block; block = block->next)
        sim_free_block(block);
    sim_arena_free(&machine->arena);
    sim_map_clear(&machine->allocation_at);
    pthread_mutex_destroy(&machine->lock);
    free(machine->output);
}
