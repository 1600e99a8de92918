/* The calls that allocate and free memory.
 *
 * All of the GPU's memory is one file, which gpuadd and the program share. The program maps only
 * managed and pinned memory, so the host faults if it touches device memory. */
#include "memory.h"

#include <sys/mman.h>

#include "channel.h"
#include "process.h"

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

static cudaError_t allocate(const char *function, const char *kind, void **pointer, size_t bytes,
                            cudaStream_t stream)
{
    const gpuadd_reply reply =
        ASK_AS(function, "allocate", {TEXT(kind), SIZE(bytes), POINTER(pointer)}, .stream = stream);
    if (pointer)
        *pointer = gpuadd_take_pointer(&reply);
    return reply.error;
}

/* Frees an allocation, and unmaps as many bytes as the reply says. */
static cudaError_t release(const char *function, void *pointer, cudaStream_t stream)
{
    const gpuadd_reply reply = ASK_AS(function, "free", {POINTER(pointer)}, .stream = stream);
    if (reply.values[0] && munmap(pointer, reply.values[0]))
        gpuadd_fail("unmap the GPU's memory");
    return reply.error;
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

/* These are hints about where managed memory should lie, so they change no result. */

#if CUDART_VERSION >= 13000
cudaError_t cudaMemPrefetchAsync(const void *devPtr, size_t count, struct cudaMemLocation location,
                                 unsigned flags, cudaStream_t stream)
#else
cudaError_t cudaMemPrefetchAsync(const void *devPtr, size_t count, int device, cudaStream_t stream)
#endif
{
    FORWARD("accept", .stream = stream);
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
