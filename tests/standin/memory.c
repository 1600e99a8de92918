/* The stand-in's device and pinned memory. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "standin.h"

enum { MAX_REGIONS = 4096, PINNED = -1 };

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

static void forget(void *start, int gpu)
{
    pthread_rwlock_wrlock(&lock);
    int i = 0;
    while (i < region_count && regions[i].start != (uintptr_t)start)
        i++;
    REQUIRE(i < region_count && regions[i].gpu == gpu);
    *total_of(gpu) -= regions[i].bytes;
    regions[i] = regions[--region_count];
    pthread_rwlock_unlock(&lock);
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
    *total = standin.device_limit;
    *free = standin.device_limit - standin.device_bytes;
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **devPtr, size_t size)
{
    RETURN_IF_FAILS(standin_call_in_context);
    if ((int64_t)size > standin.device_limit - standin.device_bytes ||
        posix_memalign(devPtr, 256, size) != 0)
        return cudaErrorMemoryAllocation;
    memset(*devPtr, 0xa5, size);
    remember(*devPtr, (int64_t)size, standin_current_gpu());
    return cudaSuccess;
}

/* Freeing fails only with a lost context, which takes its memory along; so these two still free. */
cudaError_t cudaFree(void *devPtr)
{
    standin_drain_legacy_stream();
    forget(devPtr, standin_current_gpu());
    free(devPtr);
    return standin_call_in_context(__func__);
}

cudaError_t cudaHostUnregister(void *ptr)
{
    forget(ptr, PINNED);
    return standin_call_in_context(__func__);
}

cudaError_t cudaHostRegister(void *ptr, size_t size, unsigned flags)
{
    RETURN_IF_FAILS(standin_call_in_context);
    REQUIRE(flags & cudaHostRegisterPortable && !standin_reaches(PINNED, ptr, 1));
    if ((int64_t)size > standin.pinned_limit - standin.pinned_bytes)
        return cudaErrorMemoryAllocation;
    remember(ptr, (int64_t)size, PINNED);
    return cudaSuccess;
}

cudaError_t cudaMemset(void *devPtr, int value, size_t count)
{
    RETURN_IF_FAILS(standin_call_in_context);
    REQUIRE(standin_reaches(standin_current_gpu(), devPtr, count));
    standin_drain_legacy_stream();
    memset(devPtr, value, count);
    return cudaSuccess;
}

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind)
{
    RETURN_IF_FAILS(standin_call_in_context);
    const void *device = kind == cudaMemcpyHostToDevice ? dst : src;
    REQUIRE(standin_reaches(standin_current_gpu(), device, count));
    standin_drain_legacy_stream();
    memcpy(dst, src, count);
    return cudaSuccess;
}
