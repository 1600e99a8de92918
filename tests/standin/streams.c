/* The stand-in's streams. A kernel runs as late as CUDA allows, when its stream is waited for, or
 * earlier by the luck of STANDIN_SEED. So a missing wait gives wrong bytes. */
#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "kernels.h"
#include "standin.h"

enum { MAX_STREAMS = 1024, LEGACY_STREAMS = 8 };

typedef struct launch {
    struct launch *next;
    ga_kernel_function kernel;
    dim3 grid, block;
    ga_kernel_args args;
} launch;

struct CUstream_st {
    pthread_mutex_t lock;
    int gpu;
    launch *queue;
};

static struct CUstream_st streams[MAX_STREAMS]; /* the first are the GPUs' legacy streams */
static atomic_int stream_count = LEGACY_STREAMS;
static uint64_t seed;

__thread uint3 threadIdx, blockIdx, blockDim;

__attribute__((constructor)) static void set_up(void)
{
    const char *setting = getenv("STANDIN_SEED");
    seed = setting ? strtoull(setting, NULL, 10) : 0;
    for (int i = 0; i < MAX_STREAMS; i++) {
        pthread_mutex_init(&streams[i].lock, NULL);
        streams[i].gpu = i;
    }
}

static uint64_t luck(uint64_t choices)
{
    static _Thread_local uint64_t state;
    state = state * 6364136223846793005U + 2 * seed + 1442695040888963407U;
    return (state >> 32) % choices;
}

static uint64_t volume(dim3 dims)
{
    return (uint64_t)dims.x * dims.y * dims.z;
}

static uint3 position(uint64_t index, dim3 dims)
{
    return (uint3){index % dims.x, index / dims.x % dims.y, index / dims.x / dims.y};
}

static void require_reach(const ga_kernel_args *args, int gpu)
{
    REQUIRE(standin_reaches(gpu, (char *)args->events, sizeof *args->events));
    for (int which = 0; which < GA_OPERANDS; which++) {
        const char *last = args->data[which] + (args->x.extent - 1) * args->x.stride[which] +
                           (args->y.extent - 1) * args->y.stride[which] +
                           (args->z.extent - 1) * args->z.stride[which];
        REQUIRE(standin_reaches(gpu, args->data[which], 1) && standin_reaches(gpu, last, 1));
    }
}

static void run(const launch *launch, int gpu)
{
    require_reach(&launch->args, gpu);
    fenv_t hosts; /* a GPU's arithmetic leaves the host's flags alone */
    fegetenv(&hosts);
    blockDim = (uint3){launch->block.x, launch->block.y, launch->block.z};
    const uint64_t blocks = volume(launch->grid), first = luck(blocks);
    for (uint64_t block = 0; block < blocks; block++) {
        blockIdx = position((first + block) % blocks, launch->grid);
        for (uint64_t thread = 0; thread < volume(launch->block); thread++) {
            threadIdx = position(thread, launch->block);
            launch->kernel(launch->args);
        }
    }
    fesetenv(&hosts);
}

static void drain(cudaStream_t stream, bool lost)
{
    pthread_mutex_lock(&stream->lock);
    while (stream->queue) {
        launch *first = stream->queue;
        if (!lost)
            run(first, stream->gpu);
        stream->queue = first->next;
        free(first);
        atomic_fetch_sub_explicit(&standin.queued, 1, memory_order_relaxed);
    }
    pthread_mutex_unlock(&stream->lock);
}

static cudaStream_t resolve(cudaStream_t stream)
{
    return !stream || stream == cudaStreamLegacy ? &streams[standin_current_gpu()] : stream;
}

void standin_drain_legacy_stream(void)
{
    drain(resolve(NULL), false);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned flags)
{
    RETURN_IF_FAILS(standin_call_in_context);
    const int index = stream_count++;
    REQUIRE(index < MAX_STREAMS && flags == cudaStreamNonBlocking);
    streams[index].gpu = standin_current_gpu();
    *pStream = &streams[index];
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    const cudaError_t code = standin_call_in_context(__func__);
    drain(resolve(stream), code != cudaSuccess);
    return code;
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
    atomic_fetch_add_explicit(&standin.queued, 1, memory_order_relaxed);
}

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 block, void **args,
                             size_t sharedMem, cudaStream_t stream)
{
    RETURN_IF_FAILS(standin_call_in_context);
    stream = resolve(stream);
    REQUIRE(stream->gpu == standin_current_gpu() && sharedMem == 0);
    REQUIRE(volume(block) >= 1 && volume(block) <= 1024 && block.z <= 64);
    REQUIRE(volume(gridDim) >= 1 && gridDim.x <= INT32_MAX && (gridDim.y | gridDim.z) <= 65535);
    launch *queued = malloc(sizeof *queued);
    REQUIRE(queued != NULL);
    *queued = (launch){NULL, (ga_kernel_function)func, gridDim, block, *(ga_kernel_args *)args[0]};
    record(gridDim, block);

    pthread_mutex_lock(&stream->lock);
    launch **end = &stream->queue;
    while (*end)
        end = &(*end)->next;
    *end = queued;
    pthread_mutex_unlock(&stream->lock);

    if (luck(4) == 0)
        drain(&streams[luck(stream_count)], false);
    return cudaSuccess;
}
