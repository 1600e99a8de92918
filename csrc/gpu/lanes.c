#include "gpu/lanes.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "core/integers.h"
#include "cpu/clock.h"
#include "cpu/pages.h"
#include "gpu/pinning.h"

enum { LANES = 32 };

struct ga_lane {
    _Alignas(128) atomic_bool taken;
    char *memory;
    int64_t bytes;
    int pinned_by;
    cudaStream_t streams[GA_MAX_GPUS][GA_SLOTS];
};

static ga_lane lanes[LANES];
static _Atomic int64_t total_bytes;

static bool try_take(ga_lane *lane)
{
    return !atomic_exchange_explicit(&lane->taken, true, memory_order_acquire);
}

ga_lane *ga_lane_take(int preferred)
{
    for (;; ga_nap())
        for (int i = 0; i < LANES; i++)
            if (try_take(&lanes[(preferred + i) % LANES]))
                return &lanes[(preferred + i) % LANES];
}

void ga_lane_give_back(ga_lane *lane)
{
    atomic_store_explicit(&lane->taken, false, memory_order_release);
}

static void free_memory(ga_lane *lane)
{
    if (!lane->memory)
        return;
    ga_unpin_pages(lane->pinned_by, lane->memory);
    ga_pages_unmap(lane->memory, lane->bytes);
    total_bytes -= lane->bytes;
    lane->memory = NULL;
    lane->bytes = 0;
}

static ga_status grow_memory(ga_lane *lane, int gpu, int64_t bytes, ga_error *error)
{
    free_memory(lane);
    bytes = ga_round_up(bytes, 2 * GA_MIB); /* whole huge pages, which pin fastest */
    char *memory = ga_pages_map(bytes);
    if (!memory)
        return GA_NO_MEMORY;
    /* A forked child has no use for it, and would only slow the fork down. */
    if (madvise(memory, bytes, MADV_DONTFORK) != 0 ||
        ga_pin_pages(gpu, memory, bytes, error) != GA_OK) {
        ga_pages_unmap(memory, bytes);
        return GA_NO_MEMORY;
    }
    lane->memory = memory;
    lane->bytes = bytes;
    lane->pinned_by = gpu;
    total_bytes += bytes;
    return GA_OK;
}

ga_status ga_lane_open(ga_lane *lane, int gpu, int64_t buffer_bytes, ga_slot slots[GA_SLOTS],
                       ga_error *error)
{
    const int64_t slot_bytes = buffer_bytes + GA_LINE_BYTES; /* the events have a line of their own */
    ga_status status = GA_OK;
    if (lane->bytes < GA_SLOTS * slot_bytes)
        status = grow_memory(lane, gpu, GA_SLOTS * slot_bytes, error);

    for (int i = 0; i < GA_SLOTS && status == GA_OK; i++) {
        cudaStream_t stream = lane->streams[gpu][i];
        if (!stream)
            status = GA_CUDA(error, cudaStreamCreateWithFlags, &stream, cudaStreamNonBlocking);
        if (status == GA_OK)
            lane->streams[gpu][i] = stream;
        char *buffer = lane->memory + i * slot_bytes;
        slots[i] = (ga_slot){buffer, (ga_kernel_events *)(buffer + buffer_bytes), stream};
    }
    return status;
}

int64_t ga_lanes_bytes(void)
{
    return total_bytes;
}

void ga_gpu_release(void)
{
    for (ga_lane *lane = lanes; lane < lanes + LANES; lane++) {
        if (try_take(lane)) {
            free_memory(lane);
            ga_lane_give_back(lane);
        }
    }
}

/* The child was not given the memory, and may map something else where it was. */
static void forget_lanes(void)
{
    for (ga_lane *lane = lanes; lane < lanes + LANES; lane++)
        lane->memory = NULL;
    total_bytes = 0;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_lanes);
}
