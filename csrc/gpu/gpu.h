/* All that the rest of gpuadd asks of a GPU. A build without CUDA links absent.c instead. */
#pragma once

#include "core/plan.h"
#include "core/status.h"

enum { GA_MAX_GPUS = 64 };

/* How many GPUs CUDA shows to this process. The first call starts CUDA, but makes no context. */
int ga_gpu_count(void);

/* NULL if the GPU is usable; else the cause and the cure, at an address that stays the same. */
const char *ga_gpu_why_not(int gpu);

/* The calling thread's current GPU. */
int ga_gpu_current(void);

const ga_limits *ga_gpu_limits(int gpu);

enum { GA_MAX_FACTS = 64 };

typedef struct {
    char name[256];
    int count;
    struct {
        const char *name;
        int64_t value;
    } fact[GA_MAX_FACTS];
} ga_gpu_facts;

/* A fact that the runtime does not know is left out. */
ga_status ga_gpu_describe(int gpu, ga_gpu_facts *facts, ga_error *error);

typedef struct {
    int registers;       /* of a thread */
    int shared_bytes;    /* of a block */
    int resident_blocks; /* on one SM, by the runtime's reckoning */
} ga_kernel_facts;

/* The kernel that a plan launches, as it is loaded on that GPU. */
ga_status ga_gpu_describe_kernel(int gpu, const ga_plan *plan, ga_kernel_facts *facts,
                                 ga_error *error);

/* Runs a plan for host arrays. */
ga_status ga_gpu_add(int gpu, const ga_plan *plan, ga_call *call);

/* A cudaStream_t, but never 0, which could mean either default stream. */
typedef struct CUstream_st *ga_stream;

#define GA_LEGACY_STREAM ((ga_stream)1)

/* The stream that the work runs on: that of the first operand which has one. */
static inline ga_stream ga_lead_stream(const ga_stream streams[GA_OPERANDS])
{
    return streams[GA_A] ? streams[GA_A] : streams[GA_B] ? streams[GA_B] : streams[GA_OUT];
}

/* Plans and queues a sum or a copy that has an operand on the GPU, in order with each such
 * operand's stream. It uses the problem up. After a failure, nothing is left queued. */
ga_status ga_gpu_run_resident(int gpu, const ga_machine *machine, ga_problem *problem,
                              const ga_options *options, const ga_stream streams[GA_OPERANDS],
                              ga_call *call);

/* Has the follower's later work wait for the leader's work so far. The host does not wait. */
ga_status ga_gpu_follow(int gpu, ga_stream follower, ga_stream leader, ga_error *error);

ga_status ga_gpu_wait(int gpu, ga_stream stream, ga_error *error);

/* A point in a stream's work. */
typedef struct {
    int gpu;
    void *event;
} ga_mark;

/* Whatever this returns, ask ga_gpu_has_passed until it says yes, which ends the mark. */
ga_status ga_gpu_mark(ga_mark *mark, int gpu, ga_stream stream, ga_error *error);

bool ga_gpu_has_passed(ga_mark mark, bool waiting);

/* Time the legacy stream's work. Whatever the first returns, a mark that has an event must be
 * stopped, which waits for the work. */
ga_status ga_gpu_start_watch(ga_mark *start, int gpu, ga_error *error);
ga_status ga_gpu_stop_watch(ga_mark start, float *milliseconds, ga_error *error);

/* Finds the GPU that an address belongs to, or -1 if CUDA does not know it. */
ga_status ga_gpu_locate(const void *address, int *gpu, ga_error *error);

/* GPU memory for work on one stream. Any thread may hold it and let it go. */
typedef struct ga_allocation ga_allocation;

ga_status ga_gpu_allocate(ga_allocation **made, int gpu, int64_t bytes, ga_stream stream,
                          ga_error *error);

char *ga_gpu_address(const ga_allocation *allocation);

void ga_gpu_hold(ga_allocation *allocation);

/* Another library has the address, so the free must come after all the GPU's queued work. */
void ga_gpu_share(ga_allocation *allocation);

void ga_gpu_let_go(ga_allocation *allocation);

/* Page-locks the block from ga_memory_take that starts at `data`. */
ga_status ga_gpu_pin(int gpu, void *data, ga_error *error);

typedef struct {
    int64_t staging;        /* pinned host memory in the pipeline's slots */
    int64_t in_use, cached; /* GPU memory */
} ga_gpu_usage;

ga_gpu_usage ga_gpu_measure(void);

/* Frees the slots that no call is using, and the GPU memory that is cached. */
void ga_gpu_release(void);

/* Waits for other threads to leave CUDA and keeps them out, so that the process can exit. */
void ga_gpu_close(void);
