/* Allocating and freeing. All of the GPU's memory is one file, which gpuadd and the program share.
 * Only managed and pinned memory is mapped here, so the host faults if it touches the rest. */
#include <sys/mman.h>

#include "channel.h"
#include "memory.h"
#include "stack.h"

void *gpuadd_map(void *address, size_t bytes, uint64_t file_offset)
{
    void *mapped = mmap(address, bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
                        gpuadd_descriptor("GPUADD_MEMORY_FILE"), (off_t)file_offset);
    if (mapped == MAP_FAILED || (address && mapped != address))
        gpuadd_fail("map the GPU's memory");
    return mapped;
}

void *gpuadd_take_pointer(const gpuadd_reply *reply)
{
    char *start = gpuadd_pointer(reply->values[1]);
    if (reply->values[2])
        gpuadd_map(start, reply->values[2], reply->values[3]);
    return gpuadd_pointer(reply->values[0]);
}

static cudaError_t allocate(const char *call, const char *kind, void **pointer, size_t bytes)
{
    const gpuadd_reply reply = gpuadd_ask(call, "allocate %s %zu %p", kind, bytes, (void *)pointer);
    if (pointer)
        *pointer = gpuadd_take_pointer(&reply);
    return (cudaError_t)reply.error;
}

static cudaError_t release(const char *call, void *pointer)
{
    const gpuadd_reply reply = gpuadd_ask(call, "free %p", pointer);
    if (reply.values[0] && munmap(pointer, reply.values[0]))
        gpuadd_fail("unmap the GPU's memory");
    return (cudaError_t)reply.error;
}

cudaError_t cudaMalloc(void **devPtr, size_t size)
{
    return allocate(__func__, "device", devPtr, size);
}

cudaError_t cudaMallocAsync(void **devPtr, size_t size, cudaStream_t hStream)
{
    return allocate(__func__, "device", devPtr, size);
}

cudaError_t cudaMallocPitch(void **devPtr, size_t *pitch, size_t width, size_t height)
{
    enum { ROW_ALIGNMENT = 512 };
    size_t bytes;
    *pitch = (width + ROW_ALIGNMENT - 1) / ROW_ALIGNMENT * ROW_ALIGNMENT;
    if (*pitch < width || __builtin_mul_overflow(*pitch, height, &bytes))
        bytes = SIZE_MAX;
    return allocate(__func__, "device", devPtr, bytes);
}

cudaError_t cudaMallocManaged(void **devPtr, size_t size, unsigned flags)
{
    return allocate(__func__, "managed", devPtr, size);
}

cudaError_t cudaMallocHost(void **ptr, size_t size)
{
    return allocate(__func__, "pinned", ptr, size);
}

cudaError_t cudaHostAlloc(void **pHost, size_t size, unsigned flags)
{
    return allocate(__func__, "pinned", pHost, size);
}

cudaError_t cudaFree(void *devPtr)
{
    return release(__func__, devPtr);
}

cudaError_t cudaFreeAsync(void *devPtr, cudaStream_t hStream)
{
    return release(__func__, devPtr);
}

cudaError_t cudaFreeHost(void *ptr)
{
    return release(__func__, ptr);
}

cudaError_t cudaHostGetDevicePointer(void **pDevice, void *pHost, unsigned flags)
{
    FORWARD_INTO(pDevice, "find_pinned %p", pHost);
}

cudaError_t cudaGetSymbolAddress(void **devPtr, const void *symbol)
{
    FORWARD_INTO(devPtr, "find_symbol %p address", symbol);
}

cudaError_t cudaGetSymbolSize(size_t *size, const void *symbol)
{
    FORWARD_INTO(size, "find_symbol %p size", symbol);
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total)
{
    const gpuadd_reply reply = ASK("count_memory");
    if (free)
        *free = reply.values[0];
    if (total)
        *total = reply.values[1];
    return (cudaError_t)reply.error;
}

/* Hints about where managed memory should lie change no result. */

#if CUDART_VERSION >= 13000
cudaError_t cudaMemPrefetchAsync(const void *devPtr, size_t count, struct cudaMemLocation location,
                                 unsigned flags, cudaStream_t stream)
#else
cudaError_t cudaMemPrefetchAsync(const void *devPtr, size_t count, int device, cudaStream_t stream)
#endif
{
    FORWARD("accept");
}

#if CUDART_VERSION >= 13000
cudaError_t cudaMemAdvise(const void *devPtr, size_t count, enum cudaMemoryAdvise advice,
                          struct cudaMemLocation location)
#else
cudaError_t cudaMemAdvise(const void *devPtr, size_t count, enum cudaMemoryAdvise advice,
                          int device)
#endif
{
    FORWARD("accept");
}
