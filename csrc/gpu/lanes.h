/* What a host thread needs to feed the GPU: a lane of pinned slots, each with its own stream.
 * There is a fixed number of lanes, so their memory grows with neither arrays nor callers. */
#pragma once

#include "gpu/runtime.h"
#include "kernels.h"

/* While the GPU reads one slot, the thread fills the other. */
enum { GA_SLOTS = 2 };

typedef struct {
    char *buffer;
    ga_kernel_events *events;
    cudaStream_t stream;
} ga_slot;

typedef struct ga_lane ga_lane;

/* Waits for a free lane; lane `preferred`, if it can, which this thread has in its cache. */
ga_lane *ga_lane_take(int preferred);

/* Readies the slots for the current GPU. GA_NO_MEMORY means that they could not be pinned. */
ga_status ga_lane_open(ga_lane *lane, int gpu, ga_slot slots[GA_SLOTS], ga_error *error);

void ga_lane_give_back(ga_lane *lane);

int64_t ga_lanes_bytes(void);

/* Frees the slots that no call is using. */
void ga_lanes_release(void);
