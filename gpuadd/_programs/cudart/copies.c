/* Copies and memsets. Each is sent as a 2D one, and gpuadd checks it.
 * gpuadd does a memset itself. A copy's bytes are moved here, where the host's memory is. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "channel.h"
#include "clocks.h"
#include "host_arrays.h"
#include "memory.h"

/* The source or the destination of a copy. Device memory is mapped only while the copy lasts. */
typedef struct {
    char *data, *pages;
    size_t bytes;
} copy_end;

/* Maps one end of a copy. A file offset of 0 means that the host can use the pointer as it is. */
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

static cudaError_t copy(const char *function, void *dst, size_t dpitch, const void *src,
                        size_t spitch, size_t width, size_t height, enum cudaMemcpyKind kind,
                        cudaStream_t stream)
{
    gpuadd_stop_clocks();
    const gpuadd_place dst_place = gpuadd_find_place(dst), src_place = gpuadd_find_place(src);
    const gpuadd_reply reply = ASK_AS(
        function, "copy",
        {POINTER(dst), SIZE(dpitch), BYTES(&dst_place, sizeof dst_place), POINTER(src),
         SIZE(spitch), BYTES(&src_place, sizeof src_place), SIZE(width), SIZE(height), INT(kind)},
        .stream = stream);
    /* gpuadd shortens a copy that would overrun the host's array. */
    width = reply.values[0];
    height = reply.values[1];
    if (!reply.error && width) {
        const copy_end to = open_end(dst, reply.values[2], dpitch * (height - 1) + width);
        const copy_end from = open_end(src, reply.values[3], spitch * (height - 1) + width);
        for (size_t row = 0; row < height; row++)
            memmove(to.data + row * dpitch, from.data + row * spitch, width);
        close_end(to);
        close_end(from);
    }
    gpuadd_start_clocks();
    return reply.error;
}

static cudaError_t copy_to_symbol(const char *function, const void *symbol, const void *src,
                                  size_t count, size_t offset, enum cudaMemcpyKind kind,
                                  cudaStream_t stream)
{
    const gpuadd_reply reply = ASK_AS(function, "find_symbol", {POINTER(symbol)}, .stream = stream);
    void *dst = gpuadd_pointer(reply.values[0] + offset);
    return reply.error ? reply.error
                       : copy(function, dst, count, src, count, count, 1, kind, stream);
}

static cudaError_t copy_from_symbol(const char *function, void *dst, const void *symbol,
                                    size_t count, size_t offset, enum cudaMemcpyKind kind,
                                    cudaStream_t stream)
{
    const gpuadd_reply reply = ASK_AS(function, "find_symbol", {POINTER(symbol)}, .stream = stream);
    const void *src = gpuadd_pointer(reply.values[0] + offset);
    return reply.error ? reply.error
                       : copy(function, dst, count, src, count, count, 1, kind, stream);
}

static cudaError_t fill(const char *function, void *dst, size_t pitch, int value, size_t width,
                        size_t height, cudaStream_t stream)
{
    gpuadd_stop_clocks();
    const gpuadd_place place = gpuadd_find_place(dst);
    gpuadd_start_clocks();
    return ASK_AS(function, "fill",
                  {POINTER(dst), SIZE(pitch), BYTES(&place, sizeof place), SIZE(width),
                   SIZE(height), INT(value)},
                  .stream = stream)
        .error;
}

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind)
{
    return copy(__func__, dst, count, src, count, count, 1, kind, NULL);
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    return copy(__func__, dst, count, src, count, count, 1, kind, stream);
}

cudaError_t cudaMemcpy2D(void *dst, size_t dpitch, const void *src, size_t spitch, size_t width,
                         size_t height, enum cudaMemcpyKind kind)
{
    return copy(__func__, dst, dpitch, src, spitch, width, height, kind, NULL);
}

cudaError_t cudaMemcpy2DAsync(void *dst, size_t dpitch, const void *src, size_t spitch,
                              size_t width, size_t height, enum cudaMemcpyKind kind,
                              cudaStream_t stream)
{
    return copy(__func__, dst, dpitch, src, spitch, width, height, kind, stream);
}

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *src, size_t count, size_t offset,
                               enum cudaMemcpyKind kind)
{
    return copy_to_symbol(__func__, symbol, src, count, offset, kind, NULL);
}

cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *src, size_t count,
                                    size_t offset, enum cudaMemcpyKind kind, cudaStream_t stream)
{
    return copy_to_symbol(__func__, symbol, src, count, offset, kind, stream);
}

cudaError_t cudaMemcpyFromSymbol(void *dst, const void *symbol, size_t count, size_t offset,
                                 enum cudaMemcpyKind kind)
{
    return copy_from_symbol(__func__, dst, symbol, count, offset, kind, NULL);
}

cudaError_t cudaMemcpyFromSymbolAsync(void *dst, const void *symbol, size_t count, size_t offset,
                                      enum cudaMemcpyKind kind, cudaStream_t stream)
{
    return copy_from_symbol(__func__, dst, symbol, count, offset, kind, stream);
}

cudaError_t cudaMemset(void *devPtr, int value, size_t count)
{
    return fill(__func__, devPtr, count, value, count, 1, NULL);
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream)
{
    return fill(__func__, devPtr, count, value, count, 1, stream);
}

cudaError_t cudaMemset2D(void *devPtr, size_t pitch, int value, size_t width, size_t height)
{
    return fill(__func__, devPtr, pitch, value, width, height, NULL);
}

cudaError_t cudaMemset2DAsync(void *devPtr, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream)
{
    return fill(__func__, devPtr, pitch, value, width, height, stream);
}
