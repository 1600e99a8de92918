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

ga_status ga_gpu_add(int gpu, const ga_plan *plan, ga_call *call);

/* Page-locks the block from ga_memory_take that starts at `data`. */
ga_status ga_gpu_pin(int gpu, void *data, ga_error *error);

typedef struct {
    int64_t staging; /* pinned host memory in the pipeline's slots */
    int64_t device;  /* GPU memory */
} ga_gpu_usage;

ga_gpu_usage ga_gpu_measure(void);

/* Frees the slots that no call is using. */
void ga_gpu_release(void);

/* Waits for other threads to leave CUDA and keeps them out, so that the process can exit. */
void ga_gpu_close(void);
