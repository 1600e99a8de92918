/* Advances a block's clock at its barriers, and at its releases. */
#include "simulator/checks/clocks.h"

enum { MAX_CLOCK = (1 << SIM_CLOCK_BITS) - 1 };

/* Advances the block's clock, and returns its old value. A clock that runs out stays at its highest
 * value, which hides races but invents none. */
static uint32_t tick(sim_clocks *clocks)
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
    clocks->has_fenced = clocks->has_acquired = false;
    for (uint32_t i = 0; i < block->machine->warp_count; i++) {
        clocks->warps[i].at_barrier = 0;
        clocks->warps[i].has_pairs = false;
    }
}

void sim_pass_block_barrier(sim_block *block)
{
    sim_clocks *clocks = sim_clocks_of(block);
    clocks->at_barrier = tick(clocks);
    clocks->interval++;
}

void sim_pass_warp_barrier(const sim_warp *warp, sim_lanes lanes, sim_lanes mask)
{
    sim_clocks *clocks = sim_clocks_of(warp->block);
    sim_warp_clocks *own = &clocks->warps[warp->index];
    const uint32_t clock = tick(clocks);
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
    SIM_EACH_LANE (lane, lanes)
        sim_fill_lanes(own->at_pair[lane], mask, clock);
}

/* Records a fence. The launch must then run on one core, because whether another block sees this
 * block's release depends on the order of blocks. */
void sim_pass_fence(sim_block *block)
{
    sim_require_order(block);
    sim_clocks_of(block)->has_fenced = true;
}

/* A release stores the block's clock in `releases`, which has an entry for each block. */
void sim_synchronize(sim_block *block, bool is_write)
{
    sim_clocks *clocks = sim_clocks_of(block);
    clocks->has_acquired = true;
    if (!is_write || !clocks->has_fenced || block->is_stopped)
        return;
    uint32_t *released = sim_allocate_once(block, &sim_results_of(block)->releases,
                                           block->machine->block_count * sizeof *released);
    if (released)
        released[block->number] = tick(clocks);
}

bool sim_is_released(const sim_block *block, sim_thread thread, uint32_t clock)
{
    const uint32_t *released = sim_results_of(block)->releases;
    return sim_clocks_of(block)->has_acquired && released &&
           clock <= released[thread / block->machine->block_threads];
}
