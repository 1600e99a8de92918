/* Sets of fences; see releases.h.
 *
 * Vector clocks would need an entry for each of millions of threads, and would be copied each time
 * that a lock is taken. So a set is a node of a graph, and stands for the fences that can be
 * reached from that node. Joining two sets adds one node. The graph is searched only when two
 * accesses conflict, and then the fence that orders them is nearly always a few steps away. */
#pragma once

#include "simulator/checks/internal.h"

/* The index of a node. 0 is the empty set. */
typedef uint32_t sim_event;

/* An access: its thread, and the clock of that thread's block at the time. */
typedef struct {
    sim_thread thread;
    uint32_t clock;
} sim_epoch;

/* The accesses that a fence covers: those of some lanes of a warp up to `clock`, and those of their
 * whole block up to `at_barrier`. */
typedef struct {
    sim_thread first_thread;
    sim_lanes lanes;
    uint32_t clock, at_barrier;
} sim_covered;

/* Returns a set with one more fence. The launch must be running on one core. */
sim_event sim_add_fence(sim_block *block, sim_event earlier, sim_covered covered);
/* Records a release at an address, and returns the set of all fences released there. That is the
 * union of `earlier`, which is the last result for this address or 0; the fences that the thread
 * knows; and the thread's own fence, which has no lanes if there is none. */
sim_event sim_add_release(sim_block *block, sim_event earlier, sim_event known, sim_covered own);
sim_event sim_join(sim_block *block, sim_event a, sim_event b);

/* Returns true if a fence of the set covers the access. With `is_hasty`, only the nearest fences
 * are searched. */
bool sim_covers(sim_block *block, sim_event set, sim_epoch access, bool is_hasty);
void sim_free_events(sim_results *results);
