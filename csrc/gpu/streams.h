/* What the rest of this folder needs of streams.c. */
#pragma once

#include <stddef.h>

#include "gpu/runtime.h"

#define GA_EVERY_STREAM NULL

/* As ga_gpu_follow, on the current GPU. The leader may be GA_EVERY_STREAM. */
ga_status ga_follow(cudaStream_t follower, cudaStream_t leader, ga_error *error);
