/* The observer that adds up each block's work, and times its warps.
 *
 * Each warp has a clock, and each of its registers has the time at which its value is ready. An
 * instruction starts when its sources are ready. It does not wait for the instructions before it,
 * because the assembler reorders them: loads go first, so that their latencies overlap. Nothing
 * moves past a branch or a barrier, and no load moves past a store that might alias it. */
#include <stdlib.h>

#include "simulator/timing/internal.h"

enum {
    UNROLLED_ITERATIONS = 4,  /* the iterations of a loop that the assembler makes into one */
    BRANCH_CLOCKS = 14,       /* the delay that a branch or a barrier adds */
    START_CLOCKS = 8,         /* the time between the starts of two warps of a block */
    BETWEEN_BLOCKS = 1 << 16, /* enough clocks for all of the previous block's requests to end */
};

/* Blocks */

static sim_timed_block *make_notes(sim_block *block)
{
    const sim_machine *machine = block->machine;
    /* All functions share one table of registers, so times across a call are only approximate. */
    uint32_t registers = 0;
    for (uint32_t i = 0; i < machine->ptx->function_count; i++)
        registers = ga_max(registers, machine->ptx->functions[i].registers + 1);
    sim_timed_block *made =
        sim_allocate(block, sizeof *made + machine->warp_count * sizeof(sim_timed_warp));
    for (uint32_t i = 0; made && i < machine->warp_count; i++)
        made->warps[i].registers = sim_allocate(block, registers * sizeof(sim_timed_register));
    return block->is_stopped ? NULL : made;
}

static double latest_in(const sim_block *block)
{
    double latest = 0;
    for (uint32_t i = 0; i < block->machine->warp_count; i++)
        latest = sim_later(latest, sim_timed(block)->warps[i].latest);
    return latest;
}

/* Adds the work of the block that has just ended to the sample's totals. */
static void end_block(const sim_block *block)
{
    sim_timing *timing = &sim_timer_of(block)->timing;
    sim_timed_block *own = sim_timed(block);
    own->work.clocks = latest_in(block) - own->start;
#define ADD(name)                                                                                  \
    timing->total.name += own->work.name;                                                          \
    timing->most.name = sim_later(timing->most.name, own->work.name);
    SIM_WORK(ADD)
#undef ADD
    timing->blocks++;
}

static void start_block(sim_block *block)
{
    if (sim_timed(block))
        end_block(block);
    else
        block->notes[0] = make_notes(block);
    sim_timed_block *own = sim_timed(block);
    if (!own)
        return;
    own->work = (sim_work){0};
    own->start = latest_in(block) + BETWEEN_BLOCKS;
    for (uint32_t i = 0; i < block->machine->warp_count; i++) {
        own->warps[i].earliest = own->start + i * START_CLOCKS;
        own->warps[i].iterations = 0;
        memset(own->warps[i].lines_used, 0, sizeof own->warps[i].lines_used);
        block->warps[i].is_watched = true;
    }
}

static void pass_barrier(sim_block *block)
{
    const double time = latest_in(block) + BRANCH_CLOCKS;
    sim_timed(block)->work.barriers++;
    for (uint32_t i = 0; i < block->machine->warp_count; i++)
        sim_timed(block)->warps[i].earliest = time + i * SIM_ISSUE_CLOCKS;
}

/* Instructions */

static double ready_time(const sim_timed_warp *warp, const ptx_operand *operand)
{
    return operand->kind == PTX_REGISTER ? warp->registers[operand->index].ready : 0;
}

static double sleep_clocks(const sim_warp *warp, const sim_op *op)
{
    /* __nanosleep sleeps for at most 1 ms, which is given here in nanoseconds. */
    enum { CLOCKS_IN_A_NANOSECOND = 2, LONGEST_SLEEP = 1000000 };
    uint64_t nanoseconds[PTX_WARP_SIZE];
    sim_read_source(warp, op, 0, nanoseconds);
    const uint32_t asked = nanoseconds[sim_first_lane(warp->active.lanes)];
    return (double)(CLOCKS_IN_A_NANOSECOND * ga_min(asked, LONGEST_SLEEP));
}

static void time_instruction(sim_warp *warp, const sim_op *op)
{
    const ptx_module *ptx = warp->block->machine->ptx;
    const ptx_instruction *instruction = op->instruction;
    sim_timed_block *block = sim_timed(warp->block);
    sim_timed_warp *own = &block->warps[warp->index];
    const sim_cost cost = sim_cost_of(ptx, instruction, &sim_timer_of(warp->block)->gpu);
    block->work.slots += cost.slots;
    block->work.wavefronts += cost.wavefronts;

    double start = sim_later(own->earliest, ready_time(own, &instruction->guard));
    for (int i = 0; i < instruction->source_count; i++)
        start = sim_later(start, ready_time(own, &instruction->sources[i]));
    own->current = start;
    own->latest = sim_later(own->latest, start);
    own->earliest += cost.slots ? SIM_ISSUE_CLOCKS : 0;
    sim_set_results(own, instruction, start + cost.clocks);

    const sim_branch_form form =
        instruction->opcode == PTX_BRA ? sim_form_of_branch(ptx, instruction) : SIM_KEPT;
    if (form == SIM_PREDICATED || (form == SIM_UNROLLED && ++own->iterations % UNROLLED_ITERATIONS))
        own->earliest = sim_later(own->earliest, start);
    else if (instruction->opcode == PTX_NANOSLEEP)
        own->earliest = own->latest + sleep_clocks(warp, op);
    else if (sim_hides_a_branch(instruction))
        own->earliest = own->latest + cost.clocks;
    else if (instruction->opcode >= PTX_BRA)
        own->earliest = own->latest + cost.clocks + BRANCH_CLOCKS;
}

sim_timing sim_time(sim_machine *machine, const sim_launch *launch, sim_gpu gpu)
{
    static const sim_observer observer = {
        .start_block = start_block,
        .instruction = time_instruction,
        .access = sim_time_request,
        .block_barrier = pass_barrier,
    };
    sim_timer timer = {.gpu = gpu};
    *machine = (sim_machine){.launch = launch, .observers = {&observer}, .context = &timer};
    sim_run(machine, 1);
    for (const sim_block *block = machine->blocks; block; block = block->next)
        if (sim_timed(block))
            end_block(block);
    for (const sim_allocation *each = machine->allocations; each; each = each->next)
        timer.timing.array_bytes += each->space == PTX_GLOBAL ? each->size : 0;
    timer.timing.array_bytes +=
        (int64_t)launch->kernel->local_bytes * machine->block_threads * gpu.resident_blocks;
    free(timer.lines);
    free(timer.queues);
    sim_map_clear(&timer.line_at);
    sim_map_clear(&timer.queue_at);
    machine->context = NULL;
    return timer.timing;
}
