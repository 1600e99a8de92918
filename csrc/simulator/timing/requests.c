/* Times a warp's requests to memory, and adds up their work. */
#include "simulator/checks/banks.h"
#include "simulator/timing/internal.h"

/* The issue slots for each address after the first, in a warp's read of constant memory. */
enum { CONSTANT_SLOTS = 8 };

/* The wavefronts of a request's latest pattern. */
typedef struct {
    uint64_t version;
    double wavefronts;
} request_notes;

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
static bool is_merged(sim_timed_warp *warp, const sim_request *request)
{
    const ptx_operand *address = &request->instruction->sources[0];
    if (request->pattern.bits % GA_VECTOR_BYTES)
        return false;
    uint64_t *last = address->kind == PTX_REGISTER ? &warp->registers[address->index].vector
                                                   : &warp->vector_of_a_variable;
    const uint64_t before = *last;
    *last = 1 + (request->place.start + request->first) / GA_VECTOR_BYTES;
    return *last == before;
}

static sim_cost cost_in_shared(sim_timed_warp *warp, sim_request *request)
{
    if (request->instruction->opcode == PTX_ATOM)
        return sim_shared_atomic(request);
    /* Four merged loads of words take one slot and two wavefronts in all. So each after the first
     * gives back the slot that its instruction was charged, and adds a third of a wavefront. */
    if (!request->site.is_write && is_merged(warp, request))
        return (sim_cost){.slots = -1, .clocks = SIM_L1_CLOCKS, .wavefronts = 1.0 / 3};
    return (sim_cost){.clocks = SIM_L1_CLOCKS, .wavefronts = count_wavefronts(request)};
}

/* A request to global memory passes through the L1 cache's banks, so it may have conflicts too. */
static sim_cost cost_in_caches(sim_request *request, sim_visit visit)
{
    sim_cost cost = sim_visit_caches(visit);
    cost.wavefronts = sim_later(cost.wavefronts, count_wavefronts(request));
    return cost;
}

/* Loads from global memory are issued in order, and only while there are registers to load into. */
static sim_cost cost_of_global_load(sim_timed_warp *warp, sim_request *request, sim_visit visit)
{
    const int words = (int)ga_ceil_div(request->bytes, sizeof(uint32_t));
    const double has_room = warp->words[(warp->word_count + words - 1) % SIM_WORDS_IN_FLIGHT];
    warp->next_load = sim_later(warp->next_load, sim_later(warp->earliest, has_room));
    visit.time = warp->current = sim_later(warp->current, warp->next_load);

    const sim_cost cost = cost_in_caches(request, visit);
    warp->next_load += SIM_ISSUE_CLOCKS + cost.wavefronts;
    for (int i = 0; i < words; i++)
        warp->words[warp->word_count++ % SIM_WORDS_IN_FLIGHT] = visit.time + cost.clocks;
    return cost;
}

static sim_cost cost_of_global_write(sim_request *request, sim_visit visit)
{
    if (request->instruction->opcode == PTX_ATOM)
        sim_queue_atomic(request);
    visit.work->written_bytes += request->bytes * __builtin_popcount(request->valid);
    return cost_in_caches(request, visit);
}

static sim_cost cost_of_request(sim_timed_warp *warp, sim_request *request)
{
    sim_timed_block *block = sim_timed(request->warp->block);
    const sim_visit visit = {request, warp->current, block->start, warp->lines_used, &block->work};
    switch (request->space) {
    case PTX_GLOBAL:
        return request->site.is_write ? cost_of_global_write(request, visit)
                                      : cost_of_global_load(warp, request, visit);
    case PTX_SHARED: return cost_in_shared(warp, request);
    case PTX_CONST: return (sim_cost){.slots = CONSTANT_SLOTS * (count_addresses(request) - 1)};
    default: return sim_visit_local(visit, count_addresses(request));
    }
}

/* Returns true for a read that a loop repeats until another thread changes the value. A loop that
 * swaps values is left out, since atomics.c has its cost. */
static bool waits_for_a_signal(const ptx_instruction *access)
{
    return access->is_waited_on && access->operation != PTX_BY_CAS &&
           access->operation != PTX_BY_EXCH;
}

void sim_time_request(sim_request *request)
{
    const ptx_instruction *instruction = request->instruction;
    sim_timed_block *block = sim_timed(request->warp->block);
    sim_timed_warp *own = &block->warps[request->warp->index];
    sim_timer_of(request->warp->block)->timing.has_stray_access |= request->valid != request->lanes;
    if (!request->valid || request->space == PTX_PARAM || instruction->space == PTX_PARAM)
        return;
    if (request->space == PTX_GLOBAL && waits_for_a_signal(instruction))
        sim_stop(request->warp->block, SIM_WAITS);
    double *last_store = &own->last_store[request->space];
    if (!(instruction->ordering & PTX_NC))
        own->current = sim_later(own->current, *last_store);
    const sim_cost cost = cost_of_request(own, request);
    block->work.slots += cost.slots;
    block->work.wavefronts += cost.wavefronts;

    const double sent = own->current + cost.wavefronts, end = sent + cost.clocks;
    sim_set_results(own, instruction, end);
    /* A warp does not wait for a write to end, unless that is an atomic's loop of retries. */
    const bool retries = cost.slots > 0;
    if (request->site.is_write)
        *last_store = retries ? end : sent;
    own->latest = sim_later(own->latest, sim_later(own->current, *last_store));
}
