/* The stand-in's kernels: each runs on the host, called once for every thread. */
#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/clock.h"
#include "kernels.h"
#include "standin.h"

typedef struct {
    standin_work work;
    const void *kernel;
    bool strided;
    dim3 grid, block;
    union {
        ga_kernel_args plain;
        ga_strided_args strided;
    } args;
} launch;

__thread uint3 threadIdx, blockIdx, blockDim, gridDim;

/* Shared memory is a static variable, so the kernels that may use it run one at a time. */
static pthread_mutex_t shared_memory = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool met_barrier, barrier_is_open;

bool standin_stops_at_barrier(void)
{
    met_barrier = true;
    return !barrier_is_open;
}

int64_t clock_ns(void)
{
    return ga_clock_ns(CLOCK_MONOTONIC);
}

uint32_t multiprocessor(void)
{
    return (blockIdx.y * gridDim.x + blockIdx.x) % 84;
}

uint32_t lane(void)
{
    return ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) % 32;
}

static uint64_t volume(dim3 dims)
{
    return (uint64_t)dims.x * dims.y * dims.z;
}

static uint3 position(uint64_t index, dim3 dims)
{
    return (uint3){index % dims.x, index / dims.x % dims.y, index / dims.x / dims.y};
}

static void require_reach(const launch *launch, int gpu)
{
    const ga_kernel_args *plain = &launch->args.plain;
    const ga_kernel_events *events = launch->strided ? launch->args.strided.events : plain->events;
    REQUIRE(!events || standin_reaches(gpu, (const char *)events, sizeof *events));
    for (int which = 0; which < GA_OPERANDS; which++) {
        const ga_strided_operand *operand = &launch->args.strided.operand[which];
        const char *data = launch->strided ? operand->data : plain->data[which];
        REQUIRE(data || which != GA_OUT);
        if (!data)
            continue;
        const int64_t last_window = (int64_t)operand->first_window + operand->windows - 1;
        const int64_t last = launch->strided ? (operand->windows ? last_window : 0)
                                             : (plain->x.extent - 1) * plain->x.stride[which] +
                                                   (plain->y.extent - 1) * plain->y.stride[which] +
                                                   (plain->z.extent - 1) * plain->z.stride[which];
        REQUIRE(standin_reaches(gpu, data, 1) && standin_reaches(gpu, data + last, 1));
    }
}

static void run_block(const launch *launch)
{
    for (uint64_t thread = 0; thread < volume(launch->block); thread++) {
        threadIdx = position(thread, launch->block);
        if (launch->strided)
            ((ga_strided_function)launch->kernel)(launch->args.strided);
        else
            ((ga_kernel_function)launch->kernel)(launch->args.plain);
    }
}

/* A block with a barrier runs twice: up to it, and then from the start to the end. That serves a
 * kernel with one barrier, before which it writes only shared memory. */
static void run(standin_work *work, int gpu)
{
    const launch *launch = (const void *)work;
    require_reach(launch, gpu);
    fenv_t hosts; /* a GPU's arithmetic leaves the host's flags alone */
    fegetenv(&hosts);
    blockDim = (uint3){launch->block.x, launch->block.y, launch->block.z};
    gridDim = (uint3){launch->grid.x, launch->grid.y, launch->grid.z};
    const uint64_t blocks = volume(launch->grid), first = standin_luck(blocks);
    if (launch->strided)
        pthread_mutex_lock(&shared_memory);
    for (uint64_t block = 0; block < blocks; block++) {
        blockIdx = position((first + block) % blocks, launch->grid);
        met_barrier = barrier_is_open = false;
        run_block(launch);
        barrier_is_open = true;
        if (met_barrier)
            run_block(launch);
    }
    if (launch->strided)
        pthread_mutex_unlock(&shared_memory);
    fesetenv(&hosts);
}

static void record(dim3 grid, dim3 block)
{
    const int64_t values[] = {grid.x, grid.y, grid.z, block.x, block.y, block.z};
    for (int i = 0; i < 3; i++) {
        atomic_store_explicit(&standin.grid[i], values[i], memory_order_relaxed);
        atomic_store_explicit(&standin.block[i], values[3 + i], memory_order_relaxed);
    }
    atomic_store_explicit(&standin.gpu, standin_current_gpu(), memory_order_relaxed);
    atomic_fetch_add_explicit(&standin.launches, 1, memory_order_relaxed);
}

static bool is_strided(const void *kernel)
{
    for (int mixed = 0; mixed < 2; mixed++)
        for (int i = 0; i < GA_PACKET_SIZES; i++)
            if (kernel == (const void *)ga_add_general[mixed][i] ||
                kernel == (const void *)ga_add_tiled[mixed][i])
                return true;
    return false;
}

cudaError_t cudaLaunchKernel(const void *func, dim3 grid, dim3 block, void **args, size_t sharedMem,
                             cudaStream_t stream)
{
    RETURN_IF_FAILS(standin_call_in_context);
    REQUIRE(sharedMem == 0 && volume(block) >= 1 && volume(block) <= 1024 && block.z <= 64);
    REQUIRE(volume(grid) >= 1 && grid.x <= INT32_MAX && (grid.y | grid.z) <= 65535);
    launch *queued = malloc(sizeof *queued);
    REQUIRE(queued != NULL);
    *queued = (launch){{.run = run}, func, is_strided(func), grid, block, {{.per_thread = 0}}};
    memcpy(&queued->args, args[0],
           queued->strided ? sizeof(ga_strided_args) : sizeof(ga_kernel_args));
    record(grid, block);
    standin_queue(stream, &queued->work);
    return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attr, const void *func)
{
    RETURN_IF_FAILS(standin_call_in_context);
    *attr = (struct cudaFuncAttributes){.numRegs = is_strided(func) ? 48 : 24};
    return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, const void *func,
                                                          int blockSize, size_t dynamicSMemSize)
{
    RETURN_IF_FAILS(standin_call_in_context);
    REQUIRE(func && blockSize > 0 && dynamicSMemSize == 0);
    *numBlocks = 0; /* only a real runtime's answer is worth comparing with */
    return cudaSuccess;
}
