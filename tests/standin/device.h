/* Put before each .cu file, this lets a host compiler build it: a kernel becomes a function that
 * the stand-in calls once for each thread. */
#pragma once

#include <cuda_runtime_api.h>

#undef __launch_bounds__
#define __launch_bounds__(...) /* NOLINT(bugprone-reserved-identifier) */

#ifdef __cplusplus
extern "C" {
#endif

extern __thread uint3 threadIdx, blockIdx, blockDim;

#ifdef __cplusplus
}
#endif
