#include "gpu/lanes.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "core/matrix.h"
#include "cpu/clock.h"
#include "cpu/pages.h"
#include "gpu/pinning.h"

enum { LANES = 32 };

struct ga_lane {
    _Alignas(128) atomic_bool taken;
    char *memory;
    int pinned_by;
    cudaStream_t streams[GA_MAX_GPUS][GA_SLOTS];
};

static ga_lane lanes[LANES];
static atomic_int pinned_lanes;

/* A line for the events, then the buffer. */
static int64_t slot_bytes(void)
{
    return GA_LINE_BYTES + ga_matrix_buffer_bytes(GA_SLOT_BYTES);
}

static int64_t lane_bytes(void)
{
    return GA_SLOTS * slot_bytes();
}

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
    ga_free_pinned_pages(lane->pinned_by, lane->memory, lane_bytes());
    lane->memory = NULL;
    pinned_lanes--;
}

static ga_status pin_memory(ga_lane *lane, int gpu, ga_error *error)
{
    char *memory = ga_pages_map(lane_bytes());
    if (!memory)
        return GA_NO_MEMORY;
    /* A forked child has no use for it, and copying it would slow the fork down. */
    if (madvise(memory, lane_bytes(), MADV_DONTFORK) != 0 ||
        ga_pin_pages(gpu, memory, lane_bytes(), error) != GA_OK) {
        ga_pages_unmap(memory, lane_bytes());
        return GA_NO_MEMORY;
    }
    lane->memory = memory;
    lane->pinned_by = gpu;
    pinned_lanes++;
    return GA_OK;
}

ga_status ga_lane_open(ga_lane *lane, int gpu, ga_slot slots[GA_SLOTS], ga_error *error)
{
    ga_status status = lane->memory ? GA_OK : pin_memory(lane, gpu, error);
    for (int i = 0; i < GA_SLOTS && status == GA_OK; i++) {
        cudaStream_t stream = lane->streams[gpu][i];
        if (!stream)
            status = GA_CUDA(error, cudaStreamCreateWithFlags, &stream, cudaStreamNonBlocking);
        if (status == GA_OK)
            lane->streams[gpu][i] = stream;
        char *slot = lane->memory + i * slot_bytes();
        slots[i] = (ga_slot){slot + GA_LINE_BYTES, (ga_kernel_events *)slot, stream};
    }
    return status;
}

int64_t ga_lanes_bytes(void)
{
    return pinned_lanes * lane_bytes();
}

void ga_lanes_release(void)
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
    pinned_lanes = 0;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_lanes);
}
