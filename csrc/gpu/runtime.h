/* The way into CUDA and out again, and its errors. */
#pragma once

#include <cuda_runtime_api.h>

#include "gpu/gpu.h"

/* GA_OK for cudaSuccess; else an error that names the code and the step. */
ga_status ga_check(cudaError_t code, const char *step, ga_error *error);

#define GA_CUDA(error, function, ...) ga_check(function(__VA_ARGS__), #function, error)

/* The first of two outcomes that failed. Cleaning up must not hide why it was needed. */
static inline ga_status ga_check_also(ga_status status, cudaError_t code, const char *step,
                                      ga_error *error)
{
    return status != GA_OK ? status : ga_check(code, step, error);
}

#define GA_CUDA_ALSO(status, error, function, ...)                                                 \
    ga_check_also(status, function(__VA_ARGS__), #function, error)

/* Has an event stand for all the work queued on the current GPU, on any stream. */
ga_status ga_record_context(cudaEvent_t event, ga_error *error);

/* Starts CUDA once, and gives the same answer ever after. */
cudaError_t ga_runtime_start(void (*survey)(int count));

typedef struct {
    int gpu;
    bool inside;
    void *callers_context;
} ga_visit;

/* Makes a GPU current on this thread. ga_leave must follow, and is harmless after a failure. */
ga_status ga_enter(ga_visit *visit, int gpu, ga_error *error);

/* Restores the caller's context, and passes a failed status on. */
ga_status ga_leave(ga_visit *visit, ga_status status, ga_error *error);
