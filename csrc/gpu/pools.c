/* GPU memory, from a CUDA pool for each GPU. Taking and freeing are ordered on a stream, so neither
 * waits for the GPU. */
#include "gpu/pools.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "core/integers.h"
#include "cpu/memory.h"
#include "gpu/streams.h"

/* Small sums should not pay for two calls to the pool, so one freed allocation of each small size
 * waits in front of it. The sizes are the powers of two from 512 bytes to 1 MiB. */
enum { SMALLEST_BYTES = 512, SMALL_SIZES = 12 };

struct ga_allocation {
    char *data;
    int64_t bytes;
    int gpu;
    cudaStream_t stream;
    atomic_int owners;
    atomic_bool shared; /* another library may be using it, on streams that we do not know */
};

typedef struct {
    atomic_bool open;
    cudaMemPool_t handle;      /* NULL where the GPU has no pools */
    cudaStream_t shared_frees; /* these wait for every stream, so nothing else may queue here */
    size_t total_bytes;
    _Atomic int64_t in_use;
    _Atomic(ga_allocation *) spare[SMALL_SIZES];
} pool;

static pool pools[GA_MAX_GPUS];

static int size_index(int64_t bytes)
{
    return bytes <= SMALLEST_BYTES ? 0 : 64 - __builtin_clzll((bytes - 1) / SMALLEST_BYTES);
}

static ga_status create(pool *pool, int gpu, ga_error *error)
{
    int supported = 0;
    ga_status status = GA_CUDA(error, cudaMemGetInfo, &(size_t){0}, &pool->total_bytes);
    if (status == GA_OK)
        status = GA_CUDA(error, cudaDeviceGetAttribute, &supported, cudaDevAttrMemoryPoolsSupported,
                         gpu);
    if (status != GA_OK || !supported)
        return status;
    if (!pool->shared_frees)
        status =
            GA_CUDA(error, cudaStreamCreateWithFlags, &pool->shared_frees, cudaStreamNonBlocking);
    const struct cudaMemPoolProps properties = {
        .allocType = cudaMemAllocationTypePinned,
        .location = {cudaMemLocationTypeDevice, gpu},
    };
    if (status == GA_OK && !pool->handle)
        status = GA_CUDA(error, cudaMemPoolCreate, &pool->handle, &properties);
    /* Or CUDA might make one stream wait for another's free, to reuse the memory. */
    if (status == GA_OK)
        status = GA_CUDA(error, cudaMemPoolSetAttribute, pool->handle,
                         cudaMemPoolReuseAllowInternalDependencies, &(int){0});
    return status;
}

static ga_status open_pool(int gpu, ga_error *error)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (pools[gpu].open)
        return GA_OK;
    pthread_mutex_lock(&lock);
    const ga_status status = pools[gpu].open ? GA_OK : create(&pools[gpu], gpu, error);
    pools[gpu].open = status == GA_OK;
    pthread_mutex_unlock(&lock);
    return status;
}

/* Whenever a stream is waited for, CUDA gives back what the pool holds beyond its threshold. */
static ga_status cap_cache(pool *pool, ga_error *error)
{
    uint64_t threshold = pool->in_use + ga_memory_measure().cache_limit;
    return GA_CUDA(error, cudaMemPoolSetAttribute, pool->handle, cudaMemPoolAttrReleaseThreshold,
                   &threshold);
}

static void destroy(ga_allocation *gone)
{
    pool *pool = &pools[gone->gpu];
    ga_visit visit;
    ga_error ignored; /* freeing has no one to report to */
    ga_status status = ga_enter(&visit, gone->gpu, &ignored);
    if (status == GA_OK && pool->handle) {
        cudaStream_t stream = gone->shared ? pool->shared_frees : gone->stream;
        if (gone->shared && ga_follow(stream, GA_EVERY_STREAM, &ignored) != GA_OK)
            status = ga_check(cudaDeviceSynchronize(), "cudaDeviceSynchronize", &ignored);
        if (status == GA_OK)
            status = GA_CUDA(&ignored, cudaFreeAsync, gone->data, stream);
        if (status == GA_OK)
            status = cap_cache(pool, &ignored);
    } else if (status == GA_OK) {
        status = GA_CUDA(&ignored, cudaFree, gone->data);
    }
    ga_leave(&visit, status, &ignored);
    free(gone);
}

static ga_status empty_cache(pool *pool, ga_error *error)
{
    for (int i = 0; i < SMALL_SIZES; i++) {
        ga_allocation *spare = atomic_exchange(&pool->spare[i], NULL);
        if (spare)
            destroy(spare);
    }
    /* Only memory whose free has been reached can go. */
    ga_status status = GA_CUDA(error, cudaStreamSynchronize, cudaStreamLegacy);
    status = GA_CUDA_ALSO(status, error, cudaStreamSynchronize, pool->shared_frees);
    return GA_CUDA_ALSO(status, error, cudaMemPoolTrimTo, pool->handle, 0);
}

ga_status ga_refuse_gpu_memory(int gpu, int64_t bytes, ga_error *error)
{
    size_t spare = 0;
    const ga_status status = GA_CUDA(error, cudaMemGetInfo, &spare, &(size_t){0});
    if (status != GA_OK)
        return status;
    return ga_fail(error, GA_NO_MEMORY,
                   "out of memory on GPU %d: %" PRId64
                   " bytes were asked for, and %zu bytes are free",
                   gpu, bytes, spare);
}

static ga_status take_from_pool(pool *pool, ga_allocation *made, ga_error *error)
{
    void **data = (void **)&made->data;
    if ((size_t)made->bytes > pool->total_bytes)
        return GA_NO_MEMORY;
    if (!pool->handle)
        return GA_CUDA(error, cudaMalloc, data, made->bytes);
    ga_status status =
        GA_CUDA(error, cudaMallocFromPoolAsync, data, made->bytes, pool->handle, made->stream);
    if (status == GA_NO_MEMORY && empty_cache(pool, error) == GA_OK)
        status =
            GA_CUDA(error, cudaMallocFromPoolAsync, data, made->bytes, pool->handle, made->stream);
    return status;
}

static ga_status allocate(ga_allocation **made, int gpu, int64_t bytes, ga_stream stream,
                          ga_error *error)
{
    const int index = size_index(bytes);
    ga_allocation *fresh = malloc(sizeof *fresh);
    if (!fresh)
        return ga_memory_refuse(error, "host", sizeof *fresh);
    *fresh = (ga_allocation){
        .bytes = index < SMALL_SIZES ? SMALLEST_BYTES << index : bytes,
        .gpu = gpu,
        .stream = stream,
        .owners = 1,
    };
    ga_status status = open_pool(gpu, error);
    if (status == GA_OK)
        status = take_from_pool(&pools[gpu], fresh, error);
    if (status != GA_OK) {
        free(fresh);
        return status == GA_NO_MEMORY ? ga_refuse_gpu_memory(gpu, bytes, error) : status;
    }
    *made = fresh;
    pools[gpu].in_use += fresh->bytes;
    return pools[gpu].handle ? cap_cache(&pools[gpu], error) : GA_OK;
}

ga_status ga_gpu_allocate(ga_allocation **made, int gpu, int64_t bytes, ga_stream stream,
                          ga_error *error)
{
    const int index = size_index(bytes);
    const bool may_be_spare = index < SMALL_SIZES && stream == cudaStreamLegacy;
    *made = may_be_spare ? atomic_exchange(&pools[gpu].spare[index], NULL) : NULL;
    if (*made) {
        (*made)->owners = 1;
        pools[gpu].in_use += (*made)->bytes;
        return GA_OK;
    }
    ga_visit visit;
    ga_status status = ga_enter(&visit, gpu, error);
    if (status == GA_OK)
        status = allocate(made, gpu, bytes, stream, error);
    status = ga_leave(&visit, status, error);
    if (status != GA_OK && *made) {
        ga_gpu_let_go(*made);
        *made = NULL;
    }
    return status;
}

char *ga_gpu_address(const ga_allocation *allocation)
{
    return allocation->data;
}

void ga_gpu_hold(ga_allocation *allocation)
{
    allocation->owners++;
}

void ga_gpu_share(ga_allocation *allocation)
{
    allocation->shared = true;
}

void ga_gpu_let_go(ga_allocation *allocation)
{
    if (--allocation->owners > 0)
        return;
    pool *pool = &pools[allocation->gpu];
    const int index = size_index(allocation->bytes);
    pool->in_use -= allocation->bytes;
    /* All the sizes up to this one add up to less than twice it. */
    if (index < SMALL_SIZES && allocation->stream == cudaStreamLegacy && !allocation->shared &&
        pool->handle && 2 * allocation->bytes <= ga_memory_measure().cache_limit)
        allocation = atomic_exchange(&pool->spare[index], allocation);
    if (allocation)
        destroy(allocation);
}

static bool enter_pool(ga_visit *visit, int gpu, ga_error *error)
{
    return pools[gpu].open && pools[gpu].handle && ga_enter(visit, gpu, error) == GA_OK;
}

void ga_pools_measure(ga_gpu_usage *usage)
{
    for (int gpu = 0; gpu < GA_MAX_GPUS; gpu++) {
        ga_visit visit;
        ga_error ignored; /* a GPU that has failed has nothing to reuse */
        uint64_t reserved = 0;
        if (enter_pool(&visit, gpu, &ignored))
            ga_leave(&visit,
                     GA_CUDA(&ignored, cudaMemPoolGetAttribute, pools[gpu].handle,
                             cudaMemPoolAttrReservedMemCurrent, &reserved),
                     &ignored);
        usage->in_use += pools[gpu].in_use;
        usage->cached += ga_max((int64_t)reserved - pools[gpu].in_use, 0);
    }
}

void ga_pools_release(void)
{
    for (int gpu = 0; gpu < GA_MAX_GPUS; gpu++) {
        ga_visit visit;
        ga_error ignored; /* nor anything to give back */
        if (enter_pool(&visit, gpu, &ignored))
            ga_leave(&visit, empty_cache(&pools[gpu], &ignored), &ignored);
    }
}
