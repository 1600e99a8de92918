/* The cost of atomics. Those on one address are serialised, and each step is called a turn here.
 *
 * An SM carries out those on shared memory. The L2 cache carries out those on global memory, in
 * slices that work side by side. So what counts there is the queue at the busiest slice. */
#include "simulator/checks/banks.h"
#include "simulator/timing/internal.h"

enum {
    SLICE_BYTES = 512, /* the neighbouring bytes that one slice serves */
    /* The turns between two successes of a compare-and-swap on one word. There are many, since the
     * other threads must first read the new value. */
    SWAP_TURNS = 480,
    RETRY_CLOCKS = 55, /* the clocks for each wavefront of a retry loop on shared memory */
};
#define FLOAT_TURNS 2.4 /* the turns until a float atomic's result is ready for the next one */

typedef struct sim_queue {
    uint32_t first_block;
    double first_turns, later_turns;
} queue;

/* Returns true if the assembler would combine the lanes' operands, so that one lane makes the
 * atomic for the warp. It does so for integers, where it can see that all have the same address. */
static bool is_combined(const ptx_instruction *atomic)
{
    return atomic->has_uniform_address && atomic->type.kind != 'f' &&
           atomic->operation <= PTX_BY_MAX;
}

/* Returns the largest number of `lanes` that have the same address. */
static int count_same_address(const sim_request *request, sim_lanes lanes)
{
    uint32_t offsets[PTX_WARP_SIZE];
    SIM_WHOLE_ROW (lane)
        offsets[lane] = sim_offset_of(request, lane);
    int most = 0;
    for (sim_lanes same; lanes; lanes &= ~same) {
        same = lanes & sim_lanes_equal_to(offsets, offsets[sim_first_lane(lanes)]);
        most = (int)ga_max(most, __builtin_popcount(same));
    }
    return most;
}

sim_cost sim_shared_atomic(const sim_request *request)
{
    const ptx_instruction *atomic = request->instruction;
    /* An integer add of 1 is not serialised: one instruction counts the lanes at each address. */
    const bool counts = atomic->operation == PTX_BY_ADD && atomic->type.kind != 'f' &&
                        atomic->sources[1].kind == PTX_IMMEDIATE && atomic->sources[1].offset == 1;
    const double turns = sim_count_wavefronts(request, !counts && !is_combined(atomic)).wavefronts;
    if (atomic->type.kind != 'f')
        return (sim_cost){.clocks = SIM_L1_CLOCKS, .wavefronts = turns};
    /* Shared memory has no atomic for floats, so a compare-and-swap loop retries until it succeeds.
     * It retries more often if the block's other warps are likely to use the same address. */
    const double share = (double)count_same_address(request, request->valid) / PTX_WARP_SIZE;
    const double wavefronts = turns * (3 + share * request->warp->block->machine->warp_count);
    return (sim_cost){2 * wavefronts, RETRY_CLOCKS * wavefronts, wavefronts};
}

/* Adds turns to the queue that has this key, and updates the sample's longest queues. */
static void join_queue(sim_block *block, uint64_t key, double turns)
{
    sim_timer *timer = sim_timer_of(block);
    if (!sim_map_get(&timer->queue_at, key)) {
        queue *added = SIM_APPEND(timer->queues, timer->queue_count);
        if (!added || !sim_map_put(&timer->queue_at, key, timer->queue_count)) {
            sim_stop(block, SIM_NO_MEMORY);
            return;
        }
        added->first_block = block->number;
    }
    queue *own = &timer->queues[sim_map_get(&timer->queue_at, key) - 1];
    *(own->first_block == block->number ? &own->first_turns : &own->later_turns) += turns;
    timer->timing.first_turns = sim_later(timer->timing.first_turns, own->first_turns);
    timer->timing.later_turns = sim_later(timer->timing.later_turns, own->later_turns);
}

/* Returns true if the request is a compare-and-swap with which all lanes try to change one word. */
static bool swaps_one_word(const sim_request *request)
{
    if (request->instruction->operation != PTX_BY_CAS || request->pattern.bits)
        return false;
    uint64_t expected[PTX_WARP_SIZE], wanted[PTX_WARP_SIZE];
    sim_read_source(request->warp, request->op, 1, expected);
    sim_read_source(request->warp, request->op, 2, wanted);
    const unsigned lane = sim_first_lane(request->valid);
    return expected[lane] != wanted[lane];
}

void sim_queue_atomic(const sim_request *request)
{
    sim_block *block = request->warp->block;
    uint32_t sector_of[PTX_WARP_SIZE];
    SIM_WHOLE_ROW (lane)
        sector_of[lane] = sim_address_of(request, lane) / GA_SECTOR_BYTES;
    /* A slice serves one sector in a turn, with at most one lane for each of its addresses. */
    for (sim_lanes rest = request->valid, together; rest; rest &= ~together) {
        const unsigned lane = sim_first_lane(rest);
        together = rest & sim_lanes_equal_to(sector_of, sector_of[lane]);
        const int turns =
            is_combined(request->instruction) ? 1 : count_same_address(request, together);
        const bool waits = request->instruction->type.kind == 'f' && together == request->valid;
        join_queue(block, sim_address_of(request, lane) / SLICE_BYTES,
                   waits ? FLOAT_TURNS * turns : turns);
    }
    /* Such a word has a queue of its own. Its address is inverted so as to be no slice's key. */
    if (swaps_one_word(request))
        join_queue(block, ~sim_address_of(request, sim_first_lane(request->valid)), SWAP_TURNS);
}
