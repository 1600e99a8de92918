/* The stand-in's device and pinned memory. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "standin.h"

enum { MAX_REGIONS = 4096, MAX_POOLS = 8, PINNED = -1 };

typedef struct {
    uintptr_t start;
    int64_t bytes;
    int gpu; /* or PINNED */
} region;

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static region regions[MAX_REGIONS];
static int region_count;

static _Atomic int64_t *total_of(int gpu)
{
    return gpu == PINNED ? &standin.pinned_bytes : &standin.device_bytes;
}

static void remember(void *start, int64_t bytes, int gpu)
{
    pthread_rwlock_wrlock(&lock);
    REQUIRE(region_count < MAX_REGIONS);
    regions[region_count++] = (region){(uintptr_t)start, bytes, gpu};
    *total_of(gpu) += bytes;
    pthread_rwlock_unlock(&lock);
}

static int64_t forget(void *start, int gpu)
{
    pthread_rwlock_wrlock(&lock);
    int i = 0;
    while (i < region_count && regions[i].start != (uintptr_t)start)
        i++;
    REQUIRE(i < region_count && regions[i].gpu == gpu);
    const int64_t bytes = regions[i].bytes;
    *total_of(gpu) -= bytes;
    regions[i] = regions[--region_count];
    pthread_rwlock_unlock(&lock);
    return bytes;
}

bool standin_reaches(int gpu, const char *start, int64_t bytes)
{
    bool reaches = false;
    pthread_rwlock_rdlock(&lock);
    for (const region *r = regions; r < regions + region_count; r++)
        reaches |= (r->gpu == gpu || r->gpu == PINNED) && (uintptr_t)start >= r->start &&
                   (uintptr_t)start + bytes <= r->start + r->bytes;
    pthread_rwlock_unlock(&lock);
    return reaches;
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total)
{
    RETURN_IF_FAILS(standin_call_in_context);
    *total = 25322520576;
    *free = standin.device_limit - standin.device_bytes;
    return cudaSuccess;
}

int cuPointerGetAttribute(void *value, int attribute, const void *address)
{
    RETURN_IF_FAILS(standin_call);
    enum { CONTEXT = 1, GPU_INDEX = 9 };
    if (attribute == CONTEXT) {
        *(void **)value = NULL; /* as for memory from a pool */
        return 0;
    }
    REQUIRE(attribute == GPU_INDEX);
    for (int gpu = 0; gpu < MAX_POOLS; gpu++) {
        *(int *)value = gpu;
        if (standin_reaches(gpu, address, 1))
            return 0;
    }
    return cudaErrorInvalidValue;
}

static cudaError_t allocate(void **devPtr, size_t size)
{
    if ((int64_t)size > standin.device_limit - standin.device_bytes ||
        posix_memalign(devPtr, 256, size) != 0)
        return cudaErrorMemoryAllocation;
    memset(*devPtr, 0xa5, size);
    remember(*devPtr, (int64_t)size, standin_current_gpu());
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **devPtr, size_t size)
{
    RETURN_IF_FAILS(standin_call_in_context);
    standin_note_unsafe_call();
    standin.mallocs++;
    standin.malloc_bytes += (int64_t)size;
    return allocate(devPtr, size);
}

/* Freeing fails only with a lost context, which takes its memory along; so frees still free. */
cudaError_t cudaFree(void *devPtr)
{
    standin_note_unsafe_call();
    standin_drain_every_stream();
    if (devPtr)
        forget(devPtr, standin_current_gpu());
    free(devPtr);
    return standin_call_in_context(__func__);
}

cudaError_t cudaHostUnregister(void *ptr)
{
    standin_note_unsafe_call();
    forget(ptr, PINNED);
    return standin_call_in_context(__func__);
}

cudaError_t cudaHostRegister(void *ptr, size_t size, unsigned flags)
{
    RETURN_IF_FAILS(standin_call_in_context);
    standin_note_unsafe_call();
    REQUIRE(flags & cudaHostRegisterPortable && !standin_reaches(PINNED, ptr, 1));
    if ((int64_t)size > standin.pinned_limit - standin.pinned_bytes)
        return cudaErrorMemoryAllocation;
    remember(ptr, (int64_t)size, PINNED);
    return cudaSuccess;
}

/* As under WSL2, pinned memory has another address on the GPU. Here it differs in its top bits,
 * which name the GPU, so the host faults if it uses one. */
enum { ADDRESS_BITS = 48 };

static uintptr_t mapping_offset(void)
{
    return (uintptr_t)(standin_current_gpu() + 1) << ADDRESS_BITS;
}

cudaError_t cudaHostGetDevicePointer(void **pDevice, void *pHost, unsigned flags)
{
    RETURN_IF_FAILS(standin_call_in_context);
    REQUIRE(flags == 0 && standin_reaches(PINNED, pHost, 1));
    *pDevice = (char *)pHost + mapping_offset();
    return cudaSuccess;
}

void *standin_from_device_pointer(const void *pointer)
{
    const bool is_mapped = (uintptr_t)pointer >> ADDRESS_BITS;
    char *address = is_mapped ? (char *)pointer - mapping_offset() : (char *)pointer;
    REQUIRE(standin_reaches(PINNED, address, 1) == is_mapped);
    return address;
}

/* cudaMemcpy, on the thread's own default stream. */
cudaError_t cudaMemcpy_ptds(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind)
{
    const cudaError_t code = standin_call_in_context("cudaMemcpy");
    if (code != cudaSuccess)
        return code;
    standin_note_unsafe_call();
    const void *device = kind == cudaMemcpyHostToDevice ? dst : src;
    REQUIRE(standin_reaches(standin_current_gpu(), device, count));
    standin_drain_legacy_stream();
    memcpy(dst, src, count);
    return cudaSuccess;
}

typedef struct {
    standin_work work;
    void *to;
    const void *from;
    size_t bytes;
} transfer;

static void queue_transfer(cudaStream_t stream, transfer made)
{
    transfer *queued = malloc(sizeof *queued);
    REQUIRE(queued != NULL);
    *queued = made;
    standin_queue(stream, &queued->work);
}

static void run_copy(standin_work *work, int gpu)
{
    const transfer *copy = (const transfer *)work;
    REQUIRE(standin_reaches(gpu, copy->to, copy->bytes) ||
            standin_reaches(gpu, copy->from, copy->bytes));
    memcpy(copy->to, copy->from, copy->bytes);
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    RETURN_IF_FAILS(standin_call_in_context);
    const void *device = kind == cudaMemcpyHostToDevice ? dst : src;
    REQUIRE(kind == cudaMemcpyDefault || standin_reaches(standin_current_gpu(), device, count));
    queue_transfer(stream, (transfer){{.run = run_copy}, dst, src, count});
    return cudaSuccess;
}

static void run_clear(standin_work *work, int gpu)
{
    const transfer *clear = (const transfer *)work;
    REQUIRE(standin_reaches(gpu, clear->to, clear->bytes));
    memset(clear->to, 0, clear->bytes);
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream)
{
    RETURN_IF_FAILS(standin_call_in_context);
    REQUIRE(value == 0);
    queue_transfer(stream, (transfer){{.run = run_clear}, devPtr, NULL, count});
    return cudaSuccess;
}

/* A pool here caches nothing, so that the address sanitizer sees every use after a free. */
static struct CUmemPoolHandle_st {
    _Atomic int64_t reserved;
} pools[MAX_POOLS];

cudaError_t cudaMemPoolCreate(cudaMemPool_t *memPool, const struct cudaMemPoolProps *poolProps)
{
    RETURN_IF_FAILS(standin_call_in_context);
    *memPool = &pools[poolProps->location.id];
    return cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t memPool, enum cudaMemPoolAttr attr, void *value)
{
    REQUIRE(memPool && value && attr <= cudaMemPoolAttrReleaseThreshold);
    return standin_call_in_context(__func__);
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t memPool, enum cudaMemPoolAttr attr, void *value)
{
    RETURN_IF_FAILS(standin_call_in_context);
    REQUIRE(attr == cudaMemPoolAttrReservedMemCurrent);
    *(uint64_t *)value = memPool->reserved;
    return cudaSuccess;
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t memPool, size_t minBytesToKeep)
{
    REQUIRE(memPool && minBytesToKeep == 0);
    return standin_call_in_context(__func__);
}

cudaError_t cudaMallocFromPoolAsync(void **ptr, size_t size, cudaMemPool_t memPool,
                                    cudaStream_t stream)
{
    RETURN_IF_FAILS(standin_call_in_context);
    REQUIRE(memPool == &pools[standin_current_gpu()] && stream && size > 0);
    standin_note_use(stream);
    const cudaError_t code = allocate(ptr, size);
    memPool->reserved += code == cudaSuccess ? (int64_t)size : 0;
    return code;
}

static void run_free(standin_work *work, int gpu)
{
    void *memory = ((transfer *)work)->to;
    pools[gpu].reserved -= forget(memory, gpu);
    free(memory);
}

cudaError_t cudaFreeAsync(void *devPtr, cudaStream_t hStream)
{
    queue_transfer(hStream, (transfer){{.run = run_free, .frees = true}, devPtr, NULL, 0});
    return standin_call_in_context(__func__);
}
