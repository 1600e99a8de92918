/* What the rest of this folder needs of pools.c. */
#pragma once

#include "gpu/runtime.h"

/* Adds the pools' bytes in use and cached. */
void ga_pools_measure(ga_gpu_usage *usage);

void ga_pools_release(void);

/* The error for memory that the current GPU does not have. */
ga_status ga_refuse_gpu_memory(int gpu, int64_t bytes, ga_error *error);
