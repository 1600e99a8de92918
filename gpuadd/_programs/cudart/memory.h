/* Maps the simulated GPU's memory into the program, for allocations, variables and copies. */
#pragma once

#include "channel.h"

/* Maps a part of the GPU's memory at this address, or anywhere if the address is NULL. */
void *gpuadd_map(void *address, size_t bytes, uint64_t file_offset);

/* Sends a request for a new allocation or variable, and stores its pointer. If the host may touch
 * it, this maps its pages and starts to check the host's accesses. */
cudaError_t gpuadd_allocate(const gpuadd_request *request, void **pointer, size_t bytes);

/* Sends a request that frees allocations, and unmaps them. */
cudaError_t gpuadd_release(const gpuadd_request *request);
