/* Copies and memsets. Each is a 2D one, which gpuadd checks. A copy's bytes are then moved here. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "channel.h"
#include "heap.h"
#include "memory.h"

/* One end of a copy. Device memory is mapped only while the copy lasts. */
typedef struct {
    char *data, *pages;
    size_t bytes;
} copy_end;

/* A file offset of 0 stands for memory that the host can reach as it is. */
static copy_end open_end(const void *pointer, uint64_t file_offset, size_t bytes)
{
    if (!file_offset)
        return (copy_end){.data = (char *)pointer};
    const size_t skipped = file_offset % getpagesize();
    char *pages = gpuadd_map(NULL, skipped + bytes, file_offset - skipped);
    return (copy_end){pages + skipped, pages, skipped + bytes};
}

static void close_end(copy_end end)
{
    if (end.pages && munmap(end.pages, end.bytes))
        gpuadd_fail("unmap the GPU's memory");
}

static cudaError_t copy(const char *call, void *dst, size_t dpitch, const void *src, size_t spitch,
                        size_t width, size_t height, enum cudaMemcpyKind kind)
{
    const gpuadd_reply reply =
        gpuadd_ask(call, "copy %p %zu %zu %p %zu %zu %zu %zu %d", dst, dpitch,
                   gpuadd_heap_size(dst), src, spitch, gpuadd_heap_size(src), width, height, kind);
    if (reply.error || !reply.values[0])
        return (cudaError_t)reply.error;
    width = reply.values[0]; /* these are less if the host's array is too small */
    height = reply.values[1];
    const copy_end to = open_end(dst, reply.values[2], dpitch * (height - 1) + width);
    const copy_end from = open_end(src, reply.values[3], spitch * (height - 1) + width);
    for (size_t row = 0; row < height; row++)
        memmove(to.data + row * dpitch, from.data + row * spitch, width);
    close_end(to);
    close_end(from);
    return cudaSuccess;
}

static cudaError_t copy_to_symbol(const char *call, const void *symbol, const void *src,
                                  size_t count, size_t offset, enum cudaMemcpyKind kind)
{
    const gpuadd_reply reply = gpuadd_ask(call, "find_symbol %p address", symbol);
    void *dst = gpuadd_pointer(reply.values[0] + offset);
    return reply.error ? reply.error : copy(call, dst, count, src, count, count, 1, kind);
}

static cudaError_t copy_from_symbol(const char *call, void *dst, const void *symbol, size_t count,
                                    size_t offset, enum cudaMemcpyKind kind)
{
    const gpuadd_reply reply = gpuadd_ask(call, "find_symbol %p address", symbol);
    const void *src = gpuadd_pointer(reply.values[0] + offset);
    return reply.error ? reply.error : copy(call, dst, count, src, count, count, 1, kind);
}

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind)
{
    return copy(__func__, dst, count, src, count, count, 1, kind);
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    return copy(__func__, dst, count, src, count, count, 1, kind);
}

cudaError_t cudaMemcpy2D(void *dst, size_t dpitch, const void *src, size_t spitch, size_t width,
                         size_t height, enum cudaMemcpyKind kind)
{
    return copy(__func__, dst, dpitch, src, spitch, width, height, kind);
}

cudaError_t cudaMemcpy2DAsync(void *dst, size_t dpitch, const void *src, size_t spitch,
                              size_t width, size_t height, enum cudaMemcpyKind kind,
                              cudaStream_t stream)
{
    return copy(__func__, dst, dpitch, src, spitch, width, height, kind);
}

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *src, size_t count, size_t offset,
                               enum cudaMemcpyKind kind)
{
    return copy_to_symbol(__func__, symbol, src, count, offset, kind);
}

cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *src, size_t count,
                                    size_t offset, enum cudaMemcpyKind kind, cudaStream_t stream)
{
    return copy_to_symbol(__func__, symbol, src, count, offset, kind);
}

cudaError_t cudaMemcpyFromSymbol(void *dst, const void *symbol, size_t count, size_t offset,
                                 enum cudaMemcpyKind kind)
{
    return copy_from_symbol(__func__, dst, symbol, count, offset, kind);
}

cudaError_t cudaMemcpyFromSymbolAsync(void *dst, const void *symbol, size_t count, size_t offset,
                                      enum cudaMemcpyKind kind, cudaStream_t stream)
{
    return copy_from_symbol(__func__, dst, symbol, count, offset, kind);
}

cudaError_t cudaMemset(void *devPtr, int value, size_t count)
{
    FORWARD("fill %p %zu %zu 1 %d", devPtr, count, count, value);
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream)
{
    FORWARD("fill %p %zu %zu 1 %d", devPtr, count, count, value);
}

cudaError_t cudaMemset2D(void *devPtr, size_t pitch, int value, size_t width, size_t height)
{
    FORWARD("fill %p %zu %zu %zu %d", devPtr, pitch, width, height, value);
}

cudaError_t cudaMemset2DAsync(void *devPtr, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream)
{
    FORWARD("fill %p %zu %zu %zu %d", devPtr, pitch, width, height, value);
}
