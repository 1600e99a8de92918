/* Decides where a call runs. */
#pragma once

#include "python/binding.h"

enum { GA_ON_CPU = -1, GA_IMAGINED_GPU = -2 /* can be planned for, and no more */ };

typedef enum { GA_ASKED_NOTHING, GA_ASKED_CPU, GA_ASKED_GPU } ga_asked;

typedef struct {
    ga_asked asked;      /* by `device`, or else by GPUADD_DEVICE */
    int gpu;             /* or GA_ON_CPU */
    const char *why_not; /* set if the call is on the CPU only for want of a GPU */
} ga_target;

/* Reads what was asked for, and starts nothing. `device` may be NULL. */
int ga_target_read(ga_target *target, PyObject *device);

/* Settles on a device. Raises NoGPUError if a GPU was asked for and cannot be had. */
int ga_target_choose(ga_target *target);

/* The same for work that only a GPU can do. `holder` is the GPU that has its operands, or negative;
 * it comes before GPUADD_DEVICE, and a `device` that conflicts with it is a ValueError. */
int ga_target_choose_gpu(ga_target *target, PyObject *device, int holder);

/* Gives the CPUFallbackWarning, if the target calls for one and its cause is new. */
int ga_target_warn(const ga_target *target);

/* Starts CUDA without holding up other threads. */
void ga_start_cuda(void);
