/* The order that barriers and fences put a launch's accesses in, for the race check.
 *
 * Each block has a clock, which advances at every barrier. An access is stamped with the clock, and
 * the block remembers the clock's value at its last barrier. So one comparison shows whether a
 * barrier lies between an earlier access and this one:
 *
 *     clock 1   thread 5 writes tile[5]     the write is stamped with 1
 *               __syncthreads()             at_barrier = 1
 *     clock 2   thread 9 reads tile[5]      1 <= at_barrier, so the write is ordered before it
 *
 * A warp remembers the same for __syncwarp. No barrier orders the threads of different blocks. */
#pragma once

#include "simulator/checks/internal.h"

enum { SIM_CLOCK_BITS = 21 };

/* The clock at the last __syncwarp of the whole warp, and at the last one of each pair of lanes. */
typedef struct {
    uint32_t at_barrier;
    bool has_pairs;
    uint32_t (*at_pair)[PTX_WARP_SIZE];
} sim_warp_clocks;

/* A block's clocks, which the race check keeps in the block's notes. */
typedef struct {
    uint32_t now, at_barrier;
    uint64_t interval; /* a counter that rises at each block barrier, and when a block starts */
    bool has_fenced, has_acquired;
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

/* The race check's hooks. */
void sim_start_clocks(sim_block *block);
void sim_pass_block_barrier(sim_block *block);
void sim_pass_warp_barrier(const sim_warp *warp, sim_lanes lanes, sim_lanes mask);
void sim_pass_fence(sim_block *block);

/* Records an atomic or a volatile access, since it may be to a flag that guards other data. The
 * access counts as an acquire. If it is a write after a fence, it also counts as a release. */
void sim_synchronize(sim_block *block, bool is_write);

/* Returns true if a thread's block released after this clock, and this block has acquired since.
 * The check does not track which flag each used, so the two accesses are only probably ordered. */
bool sim_is_released(const sim_block *block, sim_thread thread, uint32_t clock);
