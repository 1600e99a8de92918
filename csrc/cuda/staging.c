/* Pinned host memory: the pipeline's staging buffers, and the arrays of pinned_empty.
 *
 * It is ordinary memory passed to cudaHostRegister. cudaHostAlloc is ten times slower, and a forked
 * child would share its memory with the parent.
 *
 * A kernel must be given such memory's device pointer. That is usually the host's own address, but
 * not under WSL2. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "cuda/internal.h"

/* Some GPU must be current. Every GPU's kernels can then reach the pages. */
static bool pin_pages(void *data, int64_t bytes, ga_error *error)
{
    GA_CUDA(error, cudaHostRegister, data, bytes,
            cudaHostRegisterPortable | cudaHostRegisterMapped);
    if (error->status == GA_NO_MEMORY) {
        error->status = GA_OK;
        ga_fail_host_memory(error, "page-locked", bytes);
    }
    return ga_ok(error);
}

static void free_pinned_pages(int gpu, char *data, int64_t bytes)
{
    ga_error error = {0};
    GA_DEVICE_GUARD (gpu, &error)
        GA_CUDA(&error, cudaHostUnregister, data);
    /* While CUDA thinks these addresses pinned, a copy from them would read the old pages. So after
     * a failure the pages go, but their addresses are never used again. */
    if (ga_ok(&error))
        munmap(data, bytes);
    else
        madvise(data, bytes, MADV_DONTNEED);
}

void ga_gpu_pin(int gpu, void *data, ga_error *error)
{
    const ga_host_buffer buffer = ga_host_find((ga_span){data, 1});
    if (!buffer.data)
        ga_fail(error, GA_GPU_FAILED, "the memory to pin is not gpuadd's");
    GA_DEVICE_GUARD (gpu, error)
        if (pin_pages(buffer.data, buffer.bytes, error))
            ga_host_mark_pinned(buffer.data, free_pinned_pages, gpu);
}

static char *device_pointer(char *pages, const char *within, ga_error *error)
{
    char *mapped = pages;
    return GA_CUDA(error, cudaHostGetDevicePointer, (void **)&mapped, pages, 0)
               ? mapped + (within - pages)
               : NULL;
}

char *ga_pinned_device_pointer(const char *data, ga_error *error)
{
    return device_pointer(ga_host_find((ga_span){data, 1}).data, data, error);
}

/* There is a fixed number of pairs, so their memory grows with neither arrays nor callers. */
enum { PAIRS = 32 };

static struct {
    _Alignas(128) atomic_bool taken;
    char *memory;
    int pinned_by;
    cudaStream_t streams[GA_MAX_GPUS][2];
} pairs[PAIRS];
static atomic_int pinned_pairs;

/* Each buffer starts with a cache line for the kernel's flags. */
static int64_t pair_bytes(void)
{
    return 2 * (GA_LINE_BYTES + ga_matrix_buffer_bytes(GA_STAGING_BYTES));
}

static bool try_acquire(int pair)
{
    return !atomic_exchange_explicit(&pairs[pair].taken, true, memory_order_acquire);
}

void ga_staging_release(int pair)
{
    atomic_store_explicit(&pairs[pair].taken, false, memory_order_release);
}

static void allocate_pair(int pair, int gpu, ga_error *error)
{
    char *memory = ga_pages_map(pair_bytes());
    /* A forked child has no use for it, and copying it would slow the fork down. */
    if (memory && madvise(memory, pair_bytes(), MADV_DONTFORK) == 0 &&
        pin_pages(memory, pair_bytes(), error)) {
        pairs[pair].memory = memory;
        pairs[pair].pinned_by = gpu;
        pinned_pairs++;
        return;
    }
    if (memory)
        munmap(memory, pair_bytes());
    error->status = GA_NO_MEMORY;
}

int ga_staging_acquire(int thread, int gpu, ga_staging_buffer buffers[2], ga_error *error)
{
    int pair = thread % PAIRS;
    while (!try_acquire(pair)) {
        pair = (pair + 1) % PAIRS;
        if (pair == thread % PAIRS)
            ga_nap();
    }
    if (!pairs[pair].memory)
        allocate_pair(pair, gpu, error);
    char *memory = pairs[pair].memory, *mapped = device_pointer(memory, memory, error);
    for (int i = 0; i < 2 && ga_ok(error); i++) {
        cudaStream_t stream = pairs[pair].streams[gpu][i];
        if (!stream && GA_CUDA(error, cudaStreamCreateWithFlags, &stream, cudaStreamNonBlocking))
            pairs[pair].streams[gpu][i] = stream;
        const int64_t flags = i * pair_bytes() / 2, data = flags + GA_LINE_BYTES;
        buffers[i] = (ga_staging_buffer){stream, memory + data, (ga_fp_flags *)(memory + flags),
                                         mapped + data, (ga_fp_flags *)(mapped + flags)};
    }
    return pair;
}

int64_t ga_staging_bytes(void)
{
    return pinned_pairs * pair_bytes();
}

void ga_staging_free_idle(void)
{
    for (int pair = 0; pair < PAIRS; pair++) {
        if (!try_acquire(pair))
            continue;
        if (pairs[pair].memory) {
            free_pinned_pages(pairs[pair].pinned_by, pairs[pair].memory, pair_bytes());
            pairs[pair].memory = NULL;
            pinned_pairs--;
        }
        ga_staging_release(pair);
    }
}

/* The child was not given the memory, and may map something else where it was. */
static void forget_pairs(void)
{
    for (int pair = 0; pair < PAIRS; pair++)
        pairs[pair].memory = NULL;
    pinned_pairs = 0;
}

__attribute__((constructor)) static void handle_forks(void)
{
    pthread_atfork(NULL, NULL, forget_pairs);
}
