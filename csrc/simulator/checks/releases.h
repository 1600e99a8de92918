/* The order that fences and flags put a launch's accesses in, for the race check.
 *
 *     data = 1;                    while (!flag);       an acquire
 *     __threadfence();             x = data;            ordered after data = 1
 *     flag = 1;      a release
 *
 * A fence is an event, which covers the accesses that come before it: the thread's own, and those
 * that barriers have ordered before the thread. Each thread knows a set of fences. An atomic or
 * volatile write releases that set at its address, and a poll of the address acquires it. An access
 * is ordered after an earlier one if its thread knows a fence that covers that.
 *
 * A thread has one such set for each scope. It releases all that it knows to its own block. To
 * other blocks it releases only what a device-scope fence has covered.
 *
 * A poll needs no fence after it, as in the last-block sum of NVIDIA's guide. A lock needs one
 * after it is taken, since a thread that has held it before may have the old data in its cache. */
#pragma once

#include "simulator/checks/clocks.h"
#include "simulator/checks/events.h"

/* The race check's hooks. */
void sim_start_releases(sim_block *block);
void sim_pass_fence(const sim_warp *warp, sim_lanes lanes, bool is_block_scoped);
void sim_free_releases(sim_machine *machine);

/* Gives each of the threads that meet at a barrier every fence that any of them knows. */
void sim_share_in_block(sim_block *block);
void sim_share_in_warp(const sim_warp *warp, sim_lanes lanes);

/* Records a request to global or shared memory, once the race check has compared it with the
 * earlier ones. */
void sim_synchronize(const sim_request *request);

/* Returns true if `thread`, which is in this block, knows a fence that covers the earlier access.
 * With `is_hasty`, only the nearest fences are searched. */
bool sim_has_acquired(sim_block *block, sim_thread thread, sim_epoch earlier, bool is_hasty);
