/* What this folder's files share: checked CUDA calls, the device guard and staging buffers. */
#pragma once

#include <cuda_runtime_api.h>

#include "cpu/host_memory.h"
#include "cuda/gpu.h"

/* Calls a CUDA function unless something has failed already, and gives whether all is still well.
 * A failure is recorded with the function's name. */
#define GA_CUDA(error, function, ...)                                                              \
    ga_check(ga_ok(error) ? (cudaError_t)function(__VA_ARGS__) : cudaSuccess, #function, error)

/* The same for cleaning up, which must happen after a failure too. */
#define GA_CUDA_ALWAYS(error, function, ...)                                                       \
    ga_check((cudaError_t)function(__VA_ARGS__), #function, error)

/* Runs the next statement with that GPU current, and then restores the caller's context. If the GPU
 * cannot be made current, the statement is skipped. It must not return or break. */
#define GA_DEVICE_GUARD(gpu, error) GA_GUARD(gpu, true, error)

/* The same, but quicker, since it does not relax the capture mode. It is for calls that can spoil
 * no other thread's capture of a graph. */
#define GA_QUICK_GUARD(gpu, error) GA_GUARD(gpu, false, error)

#define GA_GUARD(gpu, relaxes, error)                                                              \
    for (ga_guard guard = ga_guard_begin(gpu, relaxes, error); guard.active;                       \
         ga_guard_end(&guard, error))

/* context.c */
typedef struct {
    bool active, switched;
    void *callers_context;
    int callers_capture_mode;
} ga_guard;

bool ga_check(cudaError_t code, const char *function, ga_error *error);
ga_guard ga_guard_begin(int gpu, bool relaxes_capture, ga_error *error);
void ga_guard_end(ga_guard *guard, ga_error *error);
/* Starts CUDA once, and gives the same answer ever after. */
cudaError_t ga_runtime_start(void (*survey)(int count));

/* events.c: lets ga_gpu_synchronize work later on the current GPU, however full that is by then. */
void ga_keep_spare_byte(int gpu);

/* launch.c: queues a problem that a kernel can reach on the current GPU, in one launch or more. */
void ga_enqueue_kernel(const ga_launch *launch, const ga_problem *problem, int gpu,
                       cudaStream_t stream, ga_fp_flags *flags, ga_error *error);
unsigned ga_fp_flag_bits(ga_fp_flags flags);

/* device_pool.c */
/* If the error is for want of memory on the current GPU, has it say how much there is. */
void ga_explain_no_memory(int gpu, int64_t bytes, ga_error *error);
/* Gives the current GPU's cached memory back to CUDA. */
void ga_empty_pool(int gpu, ga_error *error);
/* Lets memory_info count what the five steps allocate and free. */
void ga_count_unpooled(int64_t bytes);

/* staging.c */
typedef struct {
    cudaStream_t stream;
    char *data;
    ga_fp_flags *flags;
    char *device_data; /* the same two, as the current GPU's kernels reach them */
    ga_fp_flags *device_flags;
} ga_staging_buffer;

/* Where the current GPU's kernels reach an element of an array from pinned_empty. */
char *ga_pinned_device_pointer(const char *data, ga_error *error);

/* Waits for a free pair of buffers, the host thread's usual one if it can, and readies it for the
 * current GPU. GA_NO_MEMORY means that it could not be pinned. Release it in any case. */
int ga_staging_acquire(int thread, int gpu, ga_staging_buffer buffers[2], ga_error *error);
void ga_staging_release(int pair);
int64_t ga_staging_bytes(void);
void ga_staging_free_idle(void);
