/* The order that barriers put a launch's accesses in, for the race check.
 *
 * Each block has a clock, which advances at every barrier, fence and write to a flag. An access is
 * recorded with the clock, and the block remembers the clock's value at its last barrier. So one
 * comparison shows whether a barrier lies between an earlier access and this one:
 *
 *     clock 1   thread 5 writes tile[5]     the write is recorded at 1
 *               __syncthreads()             at_barrier = 1
 *     clock 2   thread 9 reads tile[5]      1 <= at_barrier, so the write is ordered before it
 *
 * A warp remembers the same for __syncwarp. No barrier orders the threads of different blocks;
 * releases.h has the order that fences add. */
#pragma once

#include "simulator/checks/internal.h"

enum { SIM_CLOCK_BITS = 20 };

/* A warp's clocks. `at_barrier` is the clock at its last __syncwarp with a full mask, and
 * `at_any_barrier` at its last with any mask. Partial masks are recorded in at_pair[i][j], which is
 * the clock up to which lane j's accesses are ordered before lane i's. */
typedef struct {
    uint32_t at_barrier, at_any_barrier;
    bool has_pairs;
    uint32_t (*at_pair)[PTX_WARP_SIZE];
} sim_warp_clocks;

/* A block's clocks, which the race check keeps in the block's notes. */
typedef struct {
    uint32_t now, at_barrier;
    uint64_t interval; /* a counter that rises at each block barrier, and when a block starts */
    sim_warp_clocks warps[SIM_MAX_BLOCK_THREADS / PTX_WARP_SIZE];
} sim_clocks;

static inline sim_clocks *sim_clocks_of(const sim_block *block)
{
    return atomic_load_explicit(&block->notes[SIM_RACE_NOTES], memory_order_relaxed);
}

/* Returns true if a __syncwarp has joined `thread`, which is in this warp, and `other` since
 * `clock`. */
SIM_INLINE bool sim_has_synced(const sim_warp *warp, sim_thread thread, sim_thread other,
                               uint32_t clock)
{
    const uint32_t lane = thread - warp->first_thread, other_lane = other - warp->first_thread;
    if (other_lane >= PTX_WARP_SIZE)
        return false;
    const sim_warp_clocks *clocks = &sim_clocks_of(warp->block)->warps[warp->index];
    return clock <= clocks->at_barrier ||
           (clocks->has_pairs && clock <= clocks->at_pair[lane][other_lane]);
}

void sim_start_clocks(sim_block *block);
void sim_pass_block_barrier(sim_block *block);
void sim_pass_warp_barrier(const sim_warp *warp, sim_lanes lanes, sim_lanes mask);

/* Advances the block's clock, and returns its old value. */
uint32_t sim_tick(sim_clocks *clocks);
