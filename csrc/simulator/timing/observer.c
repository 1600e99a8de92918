/* The observer that adds up each block's work, and times its warps.
 *
 * Each warp has a clock, and each of its registers has the time at which its value is ready. An
 * instruction starts when its sources are ready. It does not wait for the instructions before it,
 * because the assembler reorders them: loads go first, so that their latencies overlap. Nothing
 * moves past a branch or a barrier, and no load moves past a store that might alias it. */
#include <stdlib.h>

#include "simulator/checks/banks.h"
#include "simulator/timing/internal.h"

enum {
    WORDS_IN_FLIGHT = 20,    /* about the registers that a thread can spare for loads */
    UNROLLED_ITERATIONS = 4, /* the iterations of a loop that the assembler makes into one */
    ISSUE_CLOCKS = 2,        /* the least time between two instructions of one warp */
    BRANCH_CLOCKS = 14,
    START_CLOCKS = 8,         /* the time between the starts of two warps of a block */
    CONSTANT_SLOTS = 8,       /* for each further address in a warp's read of constant memory */
    BETWEEN_BLOCKS = 1 << 16, /* long enough for all that the last block started to have ended */
};

typedef struct {
    double ready;
    /* 1 + the number of the aligned vector of shared memory that it last addressed, or 0. */
    uint64_t vector;
} timed_register;

/* A warp's times, in clocks. They keep rising from one block to the next, so none is reset. */
typedef struct {
    double earliest; /* no later instruction can start before this */
    double latest;   /* the latest start of any instruction so far */
    double current;  /* the start of the instruction that is running */
    double next_load, last_store[PTX_PARAM];
    double words[WORDS_IN_FLIGHT]; /* when the latest words from global memory arrive, as a ring */
    uint32_t word_count, iterations;
    int32_t lines_used[SIM_CACHES];
    timed_register *registers;
} timed_warp;

typedef struct {
    sim_work work;
    double start;
    timed_warp warps[];
} timed_block;

/* The wavefronts of a request's latest pattern. This is the only observer, so its notes are first.
 */
typedef struct {
    uint64_t version;
    double wavefronts;
} request_notes;

static timed_block *timed(const sim_block *block)
{
    return block->notes[0];
}

/* Blocks */

static timed_block *make_notes(sim_block *block)
{
    const sim_machine *machine = block->machine;
    uint32_t registers =
        0; /* Functions share the table, which blurs only the times across a call. */
    for (uint32_t i = 0; i < machine->ptx->function_count; i++)
        registers = ga_max(registers, machine->ptx->functions[i].registers + 1);
    timed_block *made =
        sim_allocate(block, sizeof *made + machine->warp_count * sizeof(timed_warp));
    for (uint32_t i = 0; made && i < machine->warp_count; i++)
        made->warps[i].registers = sim_allocate(block, registers * sizeof(timed_register));
    return block->is_stopped ? NULL : made;
}

static double latest_in(const sim_block *block)
{
    double latest = 0;
    for (uint32_t i = 0; i < block->machine->warp_count; i++)
        latest = sim_later(latest, timed(block)->warps[i].latest);
    return latest;
}

/* Adds the work of the block that last ran in this state to the sample's. */
static void end_block(const sim_block *block)
{
    sim_timing *timing = &sim_timer_of(block)->timing;
    timed_block *own = timed(block);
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
    if (timed(block))
        end_block(block);
    else
        block->notes[0] = make_notes(block);
    timed_block *own = timed(block);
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
    timed(block)->work.barriers++;
    for (uint32_t i = 0; i < block->machine->warp_count; i++)
        timed(block)->warps[i].earliest = time + i * ISSUE_CLOCKS;
}

/* Instructions */

static double ready_time(const timed_warp *warp, const ptx_operand *operand)
{
    return operand->kind == PTX_REGISTER ? warp->registers[operand->index].ready : 0;
}

static void set_results(timed_warp *warp, const ptx_instruction *instruction, double ready)
{
    for (int i = 0; i < instruction->destination_count; i++)
        if (instruction->destinations[i].kind == PTX_REGISTER)
            warp->registers[instruction->destinations[i].index] = (timed_register){.ready = ready};
}

static void time_instruction(sim_warp *warp, const sim_op *op)
{
    const ptx_module *ptx = warp->block->machine->ptx;
    const ptx_instruction *instruction = op->instruction;
    timed_block *block = timed(warp->block);
    timed_warp *own = &block->warps[warp->index];
    const sim_cost cost = sim_cost_of(ptx, instruction, &sim_timer_of(warp->block)->gpu);
    block->work.slots += cost.slots;
    block->work.wavefronts += cost.wavefronts;

    double start = sim_later(own->earliest, ready_time(own, &instruction->guard));
    for (int i = 0; i < instruction->source_count; i++)
        start = sim_later(start, ready_time(own, &instruction->sources[i]));
    own->current = start;
    own->latest = sim_later(own->latest, start);
    own->earliest += cost.slots ? ISSUE_CLOCKS : 0;
    set_results(own, instruction, start + cost.clocks);

    const sim_branch_fate fate =
        instruction->opcode == PTX_BRA ? sim_fate_of(ptx, instruction) : SIM_KEPT;
    if (fate == SIM_PREDICATED || (fate == SIM_UNROLLED && ++own->iterations % UNROLLED_ITERATIONS))
        own->earliest = sim_later(own->earliest, start);
    else if (instruction->opcode >= PTX_BRA)
        own->earliest = own->latest + cost.clocks + BRANCH_CLOCKS;
}

/* Requests */

static double count_wavefronts(sim_request *request)
{
    request_notes *notes = sim_allocate_once(request->warp->block, request->notes, sizeof *notes);
    if (notes && notes->version != request->pattern.version)
        *notes = (request_notes){request->pattern.version,
                                 sim_count_wavefronts(request, false).wavefronts};
    return notes ? notes->wavefronts : 0;
}

/* Returns the number of different addresses that a request's lanes use. */
static int count_addresses(const sim_request *request)
{
    uint32_t offsets[PTX_WARP_SIZE];
    SIM_WHOLE_ROW (lane)
        offsets[lane] = sim_offset_of(request, lane);
    int count = 0;
    for (sim_lanes rest = request->valid; rest; count++)
        rest &= ~sim_lanes_equal_to(offsets, offsets[sim_first_lane(rest)]);
    return count;
}

/* Returns true if the assembler would merge this load from shared memory with the last one through
 * the same register, as it does along a row of a tile. It can if both are in one aligned vector. */
static bool is_merged(timed_warp *warp, const sim_request *request)
{
    const ptx_operand *address = &request->instruction->sources[0];
    if (address->kind == PTX_REGISTER ? request->pattern.bits % GA_VECTOR_BYTES : 0)
        return false;
    uint64_t *last = &warp->registers[address->kind == PTX_REGISTER ? address->index : 0].vector;
    const uint64_t before = *last;
    *last = 1 + (request->place.start + request->first) / GA_VECTOR_BYTES;
    return *last == before;
}

static sim_cost cost_in_shared(timed_warp *warp, sim_request *request)
{
    if (request->instruction->opcode == PTX_ATOM)
        return sim_shared_atomic(request);
    /* Four loads of words then take one slot and two wavefronts. */
    if (!request->site.is_write && is_merged(warp, request))
        return (sim_cost){.slots = -1, .clocks = SIM_L1_CLOCKS, .wavefronts = 1.0 / 3};
    return (sim_cost){.clocks = SIM_L1_CLOCKS, .wavefronts = count_wavefronts(request)};
}

static sim_cost cost_in_global(timed_warp *warp, sim_request *request)
{
    timed_block *block = timed(request->warp->block);
    sim_work *work = &block->work;
    const ptx_opcode opcode = request->instruction->opcode;
    const int words = (int)ga_ceil_div(request->bytes, sizeof(uint32_t));
    if (opcode == PTX_LD) {
        const double has_room = warp->words[(warp->word_count + words - 1) % WORDS_IN_FLIGHT];
        warp->next_load = sim_later(warp->next_load, sim_later(warp->earliest, has_room));
        warp->current = sim_later(warp->current, warp->next_load);
    } else {
        work->written_bytes += request->bytes * __builtin_popcount(request->valid);
    }
    const sim_visit visit = {request, warp->current, block->start, warp->lines_used};
    sim_cost cost = (opcode == PTX_ATOM ? sim_global_atomic : sim_visit_caches)(visit, work);
    cost.wavefronts = sim_later(cost.wavefronts, count_wavefronts(request));
    if (opcode == PTX_LD) {
        warp->next_load += ISSUE_CLOCKS + cost.wavefronts;
        for (int i = 0; i < words; i++)
            warp->words[warp->word_count++ % WORDS_IN_FLIGHT] = warp->current + cost.clocks;
    }
    return cost;
}

static sim_cost cost_of_request(timed_warp *warp, sim_request *request)
{
    switch (request->space) {
    case PTX_GLOBAL: return cost_in_global(warp, request);
    case PTX_SHARED: return cost_in_shared(warp, request);
    case PTX_CONST: return (sim_cost){.slots = CONSTANT_SLOTS * (count_addresses(request) - 1)};
    default:
        return sim_visit_local(request, count_addresses(request),
                               &timed(request->warp->block)->work);
    }
}

static void time_request(sim_request *request)
{
    const ptx_instruction *instruction = request->instruction;
    timed_block *block = timed(request->warp->block);
    timed_warp *own = &block->warps[request->warp->index];
    sim_timer_of(request->warp->block)->timing.has_stray_access |= request->valid != request->lanes;
    if (!request->valid || request->space == PTX_PARAM || instruction->space == PTX_PARAM)
        return;
    double *last_store = &own->last_store[request->space];
    if (!(instruction->ordering & PTX_NC))
        own->current = sim_later(own->current, *last_store);
    const sim_cost cost = cost_of_request(own, request);
    block->work.slots += cost.slots;
    block->work.wavefronts += cost.wavefronts;

    const double end = own->current + cost.wavefronts + cost.clocks;
    set_results(own, instruction, end);
    if (request->site.is_write)
        *last_store = cost.slots ? end : own->current + cost.wavefronts; /* only a loop has slots */
    own->latest = sim_later(own->latest, sim_later(own->current, *last_store));
}

sim_timing sim_time(sim_machine *machine, const sim_launch *launch, sim_gpu gpu)
{
    static const sim_observer observer = {
        .start_block = start_block,
        .instruction = time_instruction,
        .access = time_request,
        .block_barrier = pass_barrier,
    };
    sim_timer timer = {.gpu = gpu};
    *machine = (sim_machine){.launch = launch, .observers = {&observer}, .context = &timer};
    sim_run(machine, 1);
    for (const sim_block *block = machine->blocks; block; block = block->next)
        if (timed(block))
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
