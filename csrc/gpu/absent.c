/* The GPU's interface in a build without CUDA. setup.py says why in GA_WHY_NO_CUDA. */
#include <stddef.h>

#include "gpu/gpu.h"

int ga_gpu_count(void)
{
    return 0;
}

const char *ga_gpu_why_not(int gpu)
{
    (void)gpu;
    return "gpuadd was built without CUDA, as " GA_WHY_NO_CUDA
           ". Install it again with the CUDA toolkit's nvcc on PATH and GPUADD_CUDA=1";
}

int ga_gpu_current(void)
{
    return 0;
}

const ga_limits *ga_gpu_limits(int gpu)
{
    (void)gpu;
    return &ga_common_limits;
}

static ga_status refuse(int gpu, ga_error *error)
{
    return ga_fail(error, GA_NO_GPU, "%s", ga_gpu_why_not(gpu));
}

ga_status ga_gpu_describe(int gpu, ga_gpu_facts *facts, ga_error *error)
{
    (void)facts;
    return refuse(gpu, error);
}

ga_status ga_gpu_add(int gpu, const ga_plan *plan, ga_call *call)
{
    (void)plan;
    return refuse(gpu, &call->error);
}

ga_status ga_gpu_pin(int gpu, void *data, ga_error *error)
{
    (void)data;
    return refuse(gpu, error);
}

ga_gpu_usage ga_gpu_measure(void)
{
    return (ga_gpu_usage){0};
}

void ga_gpu_release(void) {}

void ga_gpu_close(void) {}
