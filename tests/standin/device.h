/* Put before each .cu file, this lets a host compiler build it: a kernel becomes a function that
 * the stand-in calls once for each thread. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stdint.h>

#define GA_STANDIN

#undef __launch_bounds__
#define __launch_bounds__(...) /* NOLINT(bugprone-reserved-identifier) */

/* NOLINTBEGIN(bugprone-reserved-identifier) */
#undef __shared__
#undef __grid_constant__
#define __shared__
#define __grid_constant__
#define __umulhi(x, y) ((unsigned)((unsigned long long)(x) * (y) >> 32))
#define __cvta_generic_to_shared(pointer) 0
#define __cvta_shared_to_generic(address) ((void *)((char *)shared_memory + (address)))
#define __syncthreads()                                                                            \
    if (standin_stops_at_barrier())                                                                \
    return
/* NOLINTEND(bugprone-reserved-identifier) */

#ifdef __cplusplus
#include <algorithm>
using std::min;

extern "C" {
#endif

extern __thread uint3 threadIdx, blockIdx, blockDim, gridDim;

bool standin_stops_at_barrier(void);
void cudaGridDependencySynchronize(void);
void cudaTriggerProgrammaticLaunchCompletion(void);

/* What kernels/common/traced.cu reads from special registers. */
int64_t clock_ns(void);
uint32_t multiprocessor(void);
uint32_t lane(void);

#ifdef __cplusplus
}
#endif
