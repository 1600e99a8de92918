/* Device memory, from a CUDA memory pool for each GPU. Allocating and freeing are stream-ordered,
 * so neither waits for the GPU.
 *
 * Exported memory may be in use on streams that we do not know, so its free must wait for them all.
 * Such frees are deferred, and many then share one wait. */
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "cuda/internal.h"

/* Sums of a few microseconds should not pay for two calls to the pool. So for each power of two
 * from 512 bytes to 32 MiB, one freed allocation of about that size is cached in front of it. Up to
 * 1 MiB, sizes are rounded up to those powers, so that any will do. */
enum { SMALLEST_BYTES = 512, ROUNDED_SIZES = 12, CACHED_SIZES = 17 };

enum { MOST_DEFERRED = 1024 };

struct ga_allocation {
    char *data;
    int64_t bytes;
    int gpu;
    cudaStream_t stream;
    atomic_int references;
    atomic_bool exported;
    ga_allocation *next_deferred;
};

typedef struct {
    atomic_bool open;
    cudaMemPool_t handle;        /* NULL where the GPU has no pools */
    cudaStream_t deferred_frees; /* non-blocking, so no capture stands in its way */
    size_t total_bytes;
    _Atomic int64_t in_use, release_threshold;
    _Atomic(ga_allocation *) cached[CACHED_SIZES];
    _Atomic(ga_allocation *) deferred;
    _Atomic int64_t deferred_count, deferred_bytes;
} pool;

static pool pools[GA_MAX_GPUS];
static _Atomic int64_t unpooled_bytes;

static int size_index(int64_t bytes)
{
    return bytes <= SMALLEST_BYTES ? 0 : 64 - __builtin_clzll((bytes - 1) / SMALLEST_BYTES);
}

static int64_t rounded(int64_t bytes)
{
    const int index = size_index(bytes);
    return index < ROUNDED_SIZES ? SMALLEST_BYTES << index : bytes;
}

static bool create(pool *pool, int gpu, ga_error *error)
{
    const struct cudaMemPoolProps properties = {
        .allocType = cudaMemAllocationTypePinned,
        .location = {cudaMemLocationTypeDevice, gpu},
    };
    int supported = 0;
    GA_CUDA(error, cudaMemGetInfo, &(size_t){0}, &pool->total_bytes);
    GA_CUDA(error, cudaDeviceGetAttribute, &supported, cudaDevAttrMemoryPoolsSupported, gpu);
    if (!supported)
        return ga_ok(error);
    ga_keep_spare_byte(gpu);
    if (!pool->deferred_frees)
        GA_CUDA(error, cudaStreamCreateWithFlags, &pool->deferred_frees, cudaStreamNonBlocking);
    if (!pool->handle)
        GA_CUDA(error, cudaMemPoolCreate, &pool->handle, &properties);
    /* Or CUDA might make one stream wait for another's free, to reuse the memory. */
    return GA_CUDA(error, cudaMemPoolSetAttribute, pool->handle,
                   cudaMemPoolReuseAllowInternalDependencies, &(int){0});
}

static bool open_pool(int gpu, ga_error *error)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (!pools[gpu].open) {
        pthread_mutex_lock(&lock);
        pools[gpu].open = pools[gpu].open || create(&pools[gpu], gpu, error);
        pthread_mutex_unlock(&lock);
    }
    return ga_ok(error);
}

/* Whenever a stream is waited for, CUDA gives back what the pool holds beyond its threshold. We let
 * the threshold lie a little below the cap, so that most small allocations need not set it. */
static void cap_cache(pool *pool, ga_error *error)
{
    const int64_t limit = ga_host_measure().cache_limit, slack = limit / 32;
    const int64_t below_cap = pool->in_use + limit - pool->release_threshold;
    if (!pool->handle || (below_cap >= 0 && below_cap <= 2 * slack))
        return;
    uint64_t threshold = pool->release_threshold = pool->in_use + limit - slack;
    GA_CUDA(error, cudaMemPoolSetAttribute, pool->handle, cudaMemPoolAttrReleaseThreshold,
            &threshold);
}

static void free_on(cudaStream_t stream, ga_allocation *gone)
{
    pool *pool = &pools[gone->gpu];
    ga_error ignored = {0}; /* freeing has no one to report to */
    GA_DEVICE_GUARD (gone->gpu, &ignored) {
        if (pool->handle)
            GA_CUDA(&ignored, cudaFreeAsync, gone->data, stream);
        else
            GA_CUDA(&ignored, cudaFree, gone->data);
        cap_cache(pool, &ignored);
    }
    free(gone);
}

static void free_deferred(pool *pool)
{
    ga_allocation *gone = atomic_exchange(&pool->deferred, NULL), *next = NULL;
    if (gone)
        ga_gpu_synchronize(gone->gpu, &(ga_error){0});
    for (; gone; gone = next) {
        next = gone->next_deferred;
        pool->deferred_count--;
        pool->deferred_bytes -= gone->bytes;
        free_on(pool->deferred_frees, gone);
    }
}

static void defer(pool *pool, ga_allocation *gone)
{
    pool->deferred_count++;
    pool->deferred_bytes += gone->bytes;
    gone->next_deferred = pool->deferred;
    while (!atomic_compare_exchange_weak(&pool->deferred, &gone->next_deferred, gone)) {
    }
}

static bool can_use_legacy_stream(int gpu)
{
    return !ga_stream_is_capturing(gpu, cudaStreamLegacy, &(ga_error){0});
}

void ga_gpu_free(ga_allocation *gone)
{
    pool *pool = &pools[gone->gpu];
    const bool must_defer =
        gone->exported || (gone->stream == cudaStreamLegacy && !can_use_legacy_stream(gone->gpu));
    if (!must_defer || !pool->handle) {
        free_on(gone->stream, gone);
        return;
    }
    defer(pool, gone);
    if (pool->deferred_count >= MOST_DEFERRED ||
        pool->deferred_bytes > ga_host_measure().cache_limit / 2)
        free_deferred(pool);
}

void ga_empty_pool(int gpu, ga_error *error)
{
    pool *pool = &pools[gpu];
    if (!pool->open || !pool->handle)
        return;
    for (int i = 0; i < CACHED_SIZES; i++) {
        ga_allocation *cached = atomic_exchange(&pool->cached[i], NULL);
        if (cached)
            ga_gpu_free(cached);
    }
    free_deferred(pool);
    /* Only memory whose free has been reached can go. */
    ga_stream_synchronize_if_safe(gpu, cudaStreamLegacy, error);
    GA_CUDA_ALWAYS(error, cudaStreamSynchronize, pool->deferred_frees);
    GA_CUDA_ALWAYS(error, cudaMemPoolTrimTo, pool->handle, 0);
}

void ga_explain_no_memory(int gpu, int64_t bytes, ga_error *error)
{
    size_t free_bytes = 0;
    if (error->status != GA_NO_MEMORY)
        return;
    error->status = GA_OK;
    GA_CUDA(error, cudaMemGetInfo, &free_bytes, &(size_t){0});
    ga_fail(error, GA_NO_MEMORY,
            "out of memory on GPU %d: %" PRId64 " bytes were asked for, and %zu bytes are free",
            gpu, bytes, free_bytes);
}

static bool take_from_pool(pool *pool, ga_allocation *made, ga_error *error)
{
    void **data = (void **)&made->data;
    if ((size_t)made->bytes > pool->total_bytes)
        return ga_check(cudaErrorMemoryAllocation, "cudaMalloc", error);
    if (!pool->handle && ga_stream_is_capturing(made->gpu, made->stream, error))
        ga_fail(error, GA_CAPTURING,
                "this sum needs a temporary, which a CUDA graph cannot have on a GPU without "
                "memory pools");
    if (!pool->handle)
        return GA_CUDA(error, cudaMalloc, data, made->bytes);
    GA_CUDA(error, cudaMallocFromPoolAsync, data, made->bytes, pool->handle, made->stream);
    if (error->status != GA_NO_MEMORY)
        return ga_ok(error);
    error->status = GA_OK;
    ga_empty_pool(made->gpu, error);
    return GA_CUDA(error, cudaMallocFromPoolAsync, data, made->bytes, pool->handle, made->stream);
}

ga_allocation *ga_gpu_take_cached(int gpu, int64_t bytes)
{
    pool *pool = &pools[gpu];
    const int index = size_index(bytes);
    ga_allocation *taken =
        index < CACHED_SIZES ? atomic_exchange(&pool->cached[index], NULL) : NULL;
    if (!taken)
        return NULL;
    if (taken->bytes != rounded(bytes)) {
        /* It goes back, unless another thread has filled its place meanwhile. */
        if (!atomic_compare_exchange_strong(&pool->cached[index], &(ga_allocation *){NULL}, taken))
            defer(pool, taken);
        return NULL;
    }
    taken->references = 1;
    pool->in_use += taken->bytes;
    return taken;
}

ga_allocation *ga_gpu_allocate(int gpu, int64_t bytes, ga_stream stream, ga_error *error)
{
    if (!ga_ok(error))
        return NULL;
    pool *pool = &pools[gpu];
    ga_allocation *made = stream == cudaStreamLegacy ? ga_gpu_take_cached(gpu, bytes) : NULL;
    if (made)
        return made;
    made = malloc(sizeof *made);
    if (!made) {
        ga_fail_host_memory(error, "host", sizeof *made);
        return NULL;
    }
    *made = (ga_allocation){.bytes = rounded(bytes), .gpu = gpu, .stream = stream, .references = 1};
    bool taken = false;
    GA_DEVICE_GUARD (gpu, error) {
        taken = open_pool(gpu, error) && take_from_pool(pool, made, error);
        pool->in_use += taken ? made->bytes : 0;
        if (taken)
            cap_cache(pool, error);
        else
            ga_explain_no_memory(gpu, bytes, error);
    }
    if (ga_ok(error))
        return made;
    pool->in_use -= taken ? made->bytes : 0;
    if (taken)
        ga_gpu_free(made);
    else
        free(made);
    return NULL;
}

char *ga_gpu_address(const ga_allocation *allocation)
{
    return allocation->data;
}

void ga_gpu_retain(ga_allocation *allocation)
{
    allocation->references++;
}

void ga_gpu_mark_exported(ga_allocation *allocation)
{
    allocation->exported = true;
}

ga_allocation *ga_gpu_release_to_cache(ga_allocation *allocation)
{
    if (--allocation->references > 0)
        return NULL;
    pool *pool = &pools[allocation->gpu];
    const int index = size_index(allocation->bytes);
    pool->in_use -= allocation->bytes;
    /* All the sizes up to this one add up to less than twice it. */
    if (index < CACHED_SIZES && allocation->stream == cudaStreamLegacy && !allocation->exported &&
        pool->handle && (2L * SMALLEST_BYTES << index) <= ga_host_measure().cache_limit)
        return atomic_exchange(&pool->cached[index], allocation);
    return allocation;
}

void ga_gpu_release(ga_allocation *allocation)
{
    allocation = ga_gpu_release_to_cache(allocation);
    if (allocation)
        ga_gpu_free(allocation);
}

void ga_count_unpooled(int64_t bytes)
{
    unpooled_bytes += bytes;
}

ga_gpu_usage ga_gpu_measure(void)
{
    ga_gpu_usage usage = {.staging = ga_staging_bytes(), .in_use = unpooled_bytes};
    for (int gpu = 0; gpu < GA_MAX_GPUS; gpu++) {
        ga_error ignored = {0}; /* a GPU that has failed has nothing to reuse */
        uint64_t reserved = 0;
        if (pools[gpu].open && pools[gpu].handle)
            GA_DEVICE_GUARD (gpu, &ignored)
                GA_CUDA(&ignored, cudaMemPoolGetAttribute, pools[gpu].handle,
                        cudaMemPoolAttrReservedMemCurrent, &reserved);
        usage.in_use += pools[gpu].in_use;
        usage.cached += ga_max((int64_t)reserved - pools[gpu].in_use, 0);
    }
    return usage;
}

void ga_gpu_empty_cache(void)
{
    ga_staging_free_idle();
    for (int gpu = 0; gpu < GA_MAX_GPUS; gpu++) {
        ga_error ignored = {0}; /* nor anything to give back */
        if (pools[gpu].open)
            GA_DEVICE_GUARD (gpu, &ignored)
                ga_empty_pool(gpu, &ignored);
    }
}
