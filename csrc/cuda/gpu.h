/* All that the rest of gpuadd asks of a GPU. None of CUDA's own headers is needed to ask. */
#pragma once

#include "cpu/cpu.h"

enum { GA_MAX_GPUS = 64 };

/* These work with no GPU, and in a build without CUDA, where absent.c defines them. */

/* How many GPUs CUDA shows to this process. The first call starts CUDA, but makes no context. */
int ga_gpu_count(void);
/* NULL if the GPU is usable; else the cause and the cure, at an address that stays the same. */
const char *ga_gpu_why_not(int gpu);
/* The calling thread's current GPU. */
int ga_gpu_current(void);
/* Waits for other threads to leave CUDA and keeps them out, so that the process can exit. */
void ga_gpu_close(void);

typedef struct {
    int64_t staging;        /* pinned host memory */
    int64_t in_use, cached; /* device memory */
} ga_gpu_usage;

ga_gpu_usage ga_gpu_measure(void);
/* Frees the staging buffers that no call is using, and the device memory that is cached. */
void ga_gpu_empty_cache(void);

/* The rest may be called only for a usable GPU. */

/* gpus.c */
GA_IF_CUDA const ga_limits *ga_gpu_limits(int gpu);

/* A stream is a cudaStream_t, but never 0, which could mean either default stream. */
typedef struct CUstream_st *ga_stream;
#define GA_LEGACY_STREAM ((ga_stream)1)

/* context.c: the GPU that an address belongs to, or -1 if CUDA does not know it. */
GA_IF_CUDA int ga_gpu_of_address(const void *address, ga_error *error);
/* gpuadd works in the GPU's primary context. If the address is another context's, this waits for
 * that stream there, and gives true. */
GA_IF_CUDA bool ga_wait_for_other_context(int gpu, const void *address, ga_stream stream,
                                          ga_error *error);
/* Sets the thread's cudaStreamCaptureMode, and gives the one that it had. */
enum { GA_RELAXED_CAPTURE = 2 };
GA_IF_CUDA int ga_exchange_capture_mode(int mode);

/* attributes.c: those that the runtime does not know are left out. */
typedef struct {
    const char *name; /* NULL after the last */
    int64_t value;
} ga_attribute;

typedef struct {
    char name[256];
    ga_attribute list[64];
} ga_gpu_attributes;

GA_IF_CUDA void ga_gpu_describe(int gpu, ga_gpu_attributes *attributes, ga_error *error);

/* five_steps.c, pipeline.c and launch.c run the steps of a plan. */
GA_IF_CUDA void ga_five_steps(const ga_step *step, ga_run_state *call);
GA_IF_CUDA void ga_pipeline(const ga_step *step, ga_run_state *call);
GA_IF_CUDA void ga_run_kernel(const ga_launch *launch, const ga_problem *problem,
                              ga_run_state *call);
/* Queues a kernel that has run on that GPU before. */
GA_IF_CUDA void ga_launch_again(const ga_launch *launch, const ga_problem *problem, int gpu,
                                ga_stream stream, ga_error *error);

/* A step's kernel as it is loaded on that GPU. */
typedef struct {
    int registers, shared_bytes, blocks_per_sm;
} ga_kernel_attributes;

GA_IF_CUDA ga_kernel_attributes ga_gpu_describe_kernel(int gpu, const ga_step *step,
                                                       ga_error *error);

/* events.c */
/* Later work on `waiting` starts after the work that is on `other` now. The host does not wait. */
GA_IF_CUDA void ga_stream_wait_stream(int gpu, ga_stream waiting, ga_stream other, ga_error *error);
GA_IF_CUDA void ga_stream_synchronize(int gpu, ga_stream stream, ga_error *error);
/* The same, but it does nothing where that wait would spoil a capture. */
GA_IF_CUDA void ga_stream_synchronize_if_safe(int gpu, ga_stream stream, ga_error *error);
/* Waits for every stream, and spoils no capture. */
GA_IF_CUDA void ga_gpu_synchronize(int gpu, ga_error *error);
/* The legacy stream is never captured, but cannot be used while a blocking stream is. That gives
 * true and GA_CAPTURING. */
GA_IF_CUDA bool ga_stream_is_capturing(int gpu, ga_stream stream, ga_error *error);

/* Whatever becomes of an event, ask ga_event_finish until it says yes, which destroys the event. */
typedef struct CUevent_st *ga_event;
GA_IF_CUDA ga_event ga_event_record(int gpu, ga_stream stream, bool timed, ga_error *error);
GA_IF_CUDA bool ga_event_finish(int gpu, ga_event event, bool waiting);
GA_IF_CUDA float ga_event_elapsed_ms(int gpu, ga_event start, ga_event stop, ga_error *error);

/* device_pool.c: device memory for work on one stream, with a reference count. NULL on failure. */
typedef struct ga_allocation ga_allocation;
GA_IF_CUDA ga_allocation *ga_gpu_allocate(int gpu, int64_t bytes, ga_stream stream,
                                          ga_error *error);
GA_IF_CUDA char *ga_gpu_address(const ga_allocation *allocation);
GA_IF_CUDA void ga_gpu_retain(ga_allocation *allocation);
GA_IF_CUDA void ga_gpu_release(ga_allocation *allocation);
/* Allocates for the legacy stream with no call to CUDA, so it never waits; or gives NULL. */
GA_IF_CUDA ga_allocation *ga_gpu_take_cached(int gpu, int64_t bytes);
/* Releases with no call to CUDA. If it gives an allocation, that must go to ga_gpu_free. */
GA_IF_CUDA ga_allocation *ga_gpu_release_to_cache(ga_allocation *allocation);
GA_IF_CUDA void ga_gpu_free(ga_allocation *allocation);
/* Another library has the address, so the free must come after all the GPU's queued work. */
GA_IF_CUDA void ga_gpu_mark_exported(ga_allocation *allocation);

/* staging.c: page-locks a buffer from ga_host_allocate. */
GA_IF_CUDA void ga_gpu_pin(int gpu, void *data, ga_error *error);
