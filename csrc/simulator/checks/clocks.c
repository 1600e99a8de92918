/* Advances a block's clock at its barriers. */
#include "simulator/checks/clocks.h"

enum { MAX_CLOCK = (1 << SIM_CLOCK_BITS) - 1 };

/* A clock that reaches its highest value stays there. That can hide a race, but it never reports a
 * false one. */
uint32_t sim_tick(sim_clocks *clocks)
{
    return clocks->now < MAX_CLOCK ? clocks->now++ : MAX_CLOCK;
}

void sim_start_clocks(sim_block *block)
{
    sim_clocks *clocks = sim_allocate_once(block, &block->notes[SIM_RACE_NOTES], sizeof *clocks);
    if (!clocks)
        return;
    clocks->now = 1;
    clocks->at_barrier = 0;
    clocks->interval++;
    for (uint32_t i = 0; i < block->machine->warp_count; i++) {
        clocks->warps[i].at_barrier = clocks->warps[i].at_any_barrier = 0;
        clocks->warps[i].has_pairs = false;
    }
}

void sim_pass_block_barrier(sim_block *block)
{
    sim_clocks *clocks = sim_clocks_of(block);
    clocks->at_barrier = sim_tick(clocks);
    clocks->interval++;
}

void sim_pass_warp_barrier(const sim_warp *warp, sim_lanes lanes, sim_lanes mask)
{
    sim_clocks *clocks = sim_clocks_of(warp->block);
    sim_warp_clocks *own = &clocks->warps[warp->index];
    const uint32_t clock = own->at_any_barrier = sim_tick(clocks);
    if (mask == SIM_ALL_LANES) {
        own->at_barrier = clock;
        return;
    }
    const size_t bytes = PTX_WARP_SIZE * sizeof *own->at_pair;
    if (!own->at_pair)
        own->at_pair = sim_allocate(warp->block, bytes);
    if (!own->at_pair)
        return;
    if (!own->has_pairs)
        memset(own->at_pair, 0, bytes);
    own->has_pairs = true;
    /* Order is transitive: an access that an earlier __syncwarp ordered before any of these lanes
     * is now ordered before them all. */
    uint32_t joined[PTX_WARP_SIZE] = {0};
    SIM_EACH_LANE (lane, lanes)
        SIM_WHOLE_ROW (other)
            joined[other] = ga_max(joined[other], own->at_pair[lane][other]);
    sim_fill_lanes(joined, mask, clock);
    SIM_EACH_LANE (lane, lanes)
        memcpy(own->at_pair[lane], joined, sizeof joined);
}
