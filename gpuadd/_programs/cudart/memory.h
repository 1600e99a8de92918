/* Maps the simulated GPU's memory into the program, for allocations, variables and copies. */
#pragma once

#include "channel.h"

static inline void *gpuadd_pointer(uint64_t address)
{
    return (void *)address; // NOLINT(performance-no-int-to-ptr): gpuadd chooses the addresses
}

/* Maps a part of the GPU's memory at this address, or anywhere if the address is NULL. */
void *gpuadd_map(void *address, size_t bytes, uint64_t file_offset);

/* Returns a new allocation's pointer, and maps its pages if the host may touch them. The reply's
 * values are the pointer, and the pages' address, size and file offset. Device memory has a size
 * of 0 there. */
void *gpuadd_take_pointer(const gpuadd_reply *reply);
