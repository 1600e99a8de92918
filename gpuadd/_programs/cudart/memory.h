/* What the other calls need of memory.c. */
#pragma once

#include "channel.h"

static inline void *gpuadd_pointer(uint64_t address)
{
    return (void *)address; // NOLINT(performance-no-int-to-ptr): gpuadd chooses the addresses
}

/* Maps a part of the GPU's memory at this address, or with NULL at any. */
void *gpuadd_map(void *address, size_t bytes, uint64_t file_offset);

/* The reply's values are a new pointer; and the start, bytes and file offset of the pages to map
 * for it, of which device memory has none. */
void *gpuadd_take_pointer(const gpuadd_reply *reply);
