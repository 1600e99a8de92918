/* Carries writes from one attempt at a launch to the next, so that a read can be compared with the
 * writes that will follow it; see conflicts.c.
 *
 * A write is kept under a key for each set of reads that it races with: those of other blocks;
 * those of its block's other warps, between the same two barriers; and those of its own warp,
 * between the same two __syncwarps. For its own warp the first write is kept as well as the last,
 * since the reader may have made one of them itself. */
#include "simulator/checks/conflicts.h"

enum { OTHER_BLOCKS, OTHER_WARPS, FIRST_OF_WARP, LAST_OF_WARP };
enum { MAX_WRITES = 1 << 22 };

static uint64_t key_of(const sim_request *request, int64_t piece, int readers)
{
    const sim_warp *warp = request->warp;
    const sim_clocks *clocks = sim_clocks_of(warp->block);
    const bool is_own_warp = readers >= FIRST_OF_WARP;
    const uint64_t owner = is_own_warp ? warp->first_thread : warp->block->first_thread;
    const uint64_t since =
        ga_max(clocks->at_barrier, is_own_warp ? clocks->warps[warp->index].at_any_barrier : 0);
    return sim_key_of(request->place.start + (piece << sim_shadow_of(request)->shift),
                      readers == OTHER_BLOCKS ? 0
                                              : (owner << SIM_CLOCK_BITS | since) << 2 | readers);
}

void sim_keep_write(const sim_request *request, int64_t piece, sim_cell write, sim_cell read)
{
    sim_block *block = request->warp->block;
    sim_results *results = sim_results_of(block);
    if (results->foreseen.count)
        return;
    const bool is_in_block = sim_is_in_block(block, sim_thread_of(read));
    sim_lock(block->machine);
    for (int readers = is_in_block ? OTHER_WARPS : OTHER_BLOCKS; readers <= LAST_OF_WARP;
         readers++) {
        const uint64_t key = key_of(request, piece, readers);
        if (results->to_foresee.count >= MAX_WRITES)
            sim_require_order(block);
        else if (!(readers == FIRST_OF_WARP && sim_map_get(&results->to_foresee, key)) &&
                 !sim_map_put(&results->to_foresee, key, write))
            sim_checked(block, NULL);
    }
    sim_unlock(block->machine);
}

sim_cell sim_foreseen_write(const sim_request *request, int64_t piece, sim_cell read)
{
    const sim_warp *warp = request->warp;
    for (int readers = OTHER_BLOCKS; readers <= LAST_OF_WARP; readers++) {
        const sim_cell write =
            sim_map_get(&sim_results_of(warp->block)->foreseen, key_of(request, piece, readers));
        const sim_thread writer = sim_thread_of(write);
        const bool is_own = readers == OTHER_BLOCKS  ? sim_is_in_block(warp->block, writer)
                            : readers == OTHER_WARPS ? writer - warp->first_thread < PTX_WARP_SIZE
                                                     : writer == sim_thread_of(read);
        if (write && !is_own)
            return write;
    }
    return 0;
}
