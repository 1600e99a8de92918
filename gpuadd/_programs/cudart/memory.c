/* The calls that allocate and free memory.
 *
 * All of the GPU's memory is one file, which gpuadd and the program share. The program maps only
 * managed and pinned memory, so the host faults if it touches device memory. */
#include "memory.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "channel.h"
#include "clocks.h"
#include "libc.h"
#include "process.h"
#include "watchpoints.h"

void *gpuadd_map(void *address, size_t bytes, uint64_t file_offset)
{
    void *mapped = mmap(address, bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
                        gpuadd_descriptor("GPUADD_MEMORY_FILE"), (off_t)file_offset);
    if (mapped == MAP_FAILED || (address && mapped != address))
        gpuadd_fail("map the GPU's memory");
    return mapped;
}

/* It keeps the program's record of its allocations in the same order as gpuadd's. */
static pthread_mutex_t allocation_lock = PTHREAD_MUTEX_INITIALIZER;

cudaError_t gpuadd_allocate(const gpuadd_request *request, void **pointer, size_t bytes)
{
    enum { ADDRESS, FLAGS, PAGES, PAGES_SIZE, PAGES_OFFSET }; /* the reply's values */
    static pthread_once_t printf_once = PTHREAD_ONCE_INIT;
    gpuadd_stop_clocks();
    pthread_mutex_lock(&allocation_lock);
    const gpuadd_reply reply = gpuadd_ask(request);
    const uint64_t *values = reply.values;
    if (values[PAGES_SIZE])
        gpuadd_map(gpuadd_pointer(values[PAGES]), values[PAGES_SIZE], values[PAGES_OFFSET]);
    if (values[FLAGS]) {
        gpuadd_watch(gpuadd_pointer(values[ADDRESS]), bytes, gpuadd_pointer(values[FLAGS]));
        pthread_once(&printf_once, gpuadd_watch_printf);
    }
    pthread_mutex_unlock(&allocation_lock);
    gpuadd_start_clocks();
    if (pointer)
        *pointer = gpuadd_pointer(values[ADDRESS]);
    return reply.error;
}

cudaError_t gpuadd_release(const gpuadd_request *request)
{
    gpuadd_stop_clocks();
    pthread_mutex_lock(&allocation_lock);
    const gpuadd_reply reply = gpuadd_ask(request);
    const struct {
        void *start;
        size_t mapped_bytes;
    } *freed = reply.data;
    for (size_t i = 0; i < reply.values[0]; i++) {
        gpuadd_unwatch(freed[i].start);
        if (freed[i].mapped_bytes && munmap(freed[i].start, freed[i].mapped_bytes))
            gpuadd_fail("unmap the GPU's memory");
    }
    pthread_mutex_unlock(&allocation_lock);
    free(reply.data);
    gpuadd_start_clocks();
    return reply.error;
}

static cudaError_t allocate(const char *function, const char *kind, void **pointer, size_t bytes,
                            cudaStream_t stream)
{
    return gpuadd_allocate(REQUEST(function, "allocate",
                                   {TEXT(kind), SIZE(bytes), POINTER(pointer)}, .stream = stream),
                           pointer, bytes);
}

static cudaError_t release(const char *function, void *pointer, cudaStream_t stream)
{
    return gpuadd_release(REQUEST(function, "free", {POINTER(pointer)}, .stream = stream));
}

cudaError_t cudaMalloc(void **devPtr, size_t size)
{
    return allocate(__func__, "device", devPtr, size, NULL);
}

cudaError_t cudaMallocAsync(void **devPtr, size_t size, cudaStream_t hStream)
{
    return allocate(__func__, "device", devPtr, size, hStream);
}

cudaError_t cudaMallocPitch(void **devPtr, size_t *pitch, size_t width, size_t height)
{
    enum { ROW_ALIGNMENT = 512 };
    size_t bytes;
    *pitch = (width + ROW_ALIGNMENT - 1) / ROW_ALIGNMENT * ROW_ALIGNMENT;
    if (*pitch < width || __builtin_mul_overflow(*pitch, height, &bytes))
        bytes = SIZE_MAX;
    return allocate(__func__, "device", devPtr, bytes, NULL);
}

cudaError_t cudaMallocManaged(void **devPtr, size_t size, unsigned flags)
{
    return allocate(__func__, "managed", devPtr, size, NULL);
}

cudaError_t cudaMallocHost(void **ptr, size_t size)
{
    return allocate(__func__, "pinned", ptr, size, NULL);
}

cudaError_t cudaHostAlloc(void **pHost, size_t size, unsigned flags)
{
    return allocate(__func__, "pinned", pHost, size, NULL);
}

cudaError_t cudaFree(void *devPtr)
{
    return release(__func__, devPtr, NULL);
}

cudaError_t cudaFreeAsync(void *devPtr, cudaStream_t hStream)
{
    return release(__func__, devPtr, hStream);
}

cudaError_t cudaFreeHost(void *ptr)
{
    return release(__func__, ptr, NULL);
}

cudaError_t cudaHostGetDevicePointer(void **pDevice, void *pHost, unsigned flags)
{
    FORWARD_INTO(pDevice, "find_pinned", {POINTER(pHost)});
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *ptr)
{
    const gpuadd_reply reply = ASK("find_memory_type", {POINTER(ptr)});
    const enum cudaMemoryType type = (enum cudaMemoryType)reply.values[0];
    *attributes = (struct cudaPointerAttributes){
        .type = type,
        .device = type == cudaMemoryTypeUnregistered ? cudaInvalidDeviceId : 0,
        .devicePointer = type == cudaMemoryTypeUnregistered ? NULL : (void *)ptr,
        .hostPointer = type == cudaMemoryTypeDevice ? NULL : (void *)ptr,
    };
    return reply.error;
}

cudaError_t cudaGetSymbolAddress(void **devPtr, const void *symbol)
{
    FORWARD_INTO(devPtr, "find_symbol", {POINTER(symbol)});
}

cudaError_t cudaGetSymbolSize(size_t *size, const void *symbol)
{
    FORWARD_INTO(size, "measure_symbol", {POINTER(symbol)});
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total)
{
    const gpuadd_reply reply = ASK("count_memory");
    if (free)
        *free = reply.values[0];
    if (total)
        *total = reply.values[1];
    return reply.error;
}

/* Tells gpuadd which of a HostFunction's arrays an allocation holds. See host_function.c. */
void gpuadd_name_array(const void *array, int64_t number)
{
    ASK_AS("", "name_array", {POINTER(array), INT(number)});
}

/* These are hints about where managed memory should lie, so they change no result. */

#if CUDART_VERSION >= 13000
cudaError_t cudaMemPrefetchAsync(const void *devPtr, size_t count, struct cudaMemLocation location,
                                 unsigned flags, cudaStream_t stream)
#else
cudaError_t cudaMemPrefetchAsync(const void *devPtr, size_t count, int device, cudaStream_t stream)
#endif
{
    FORWARD("prefetch", {POINTER(devPtr), SIZE(count)}, .stream = stream);
}

#if CUDART_VERSION >= 13000
cudaError_t cudaMemAdvise(const void *devPtr, size_t count, enum cudaMemoryAdvise advice,
                          struct cudaMemLocation location)
#else
cudaError_t cudaMemAdvise(const void *devPtr, size_t count, enum cudaMemoryAdvise advice,
                          int device)
#endif
{
    FORWARD("advise", {POINTER(devPtr), SIZE(count)});
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void *devPtr, size_t length,
                                     unsigned flags)
{
    FORWARD("prefetch", {POINTER(devPtr), SIZE(length)}, .stream = stream);
}
