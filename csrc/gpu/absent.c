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
           ". Install it again with GPUADD_CUDA=1, and with g++ and either a CUDA toolkit that "
           "suits the driver or access to PyPI";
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

/* With no GPU to be had, most of what follows is never reached. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

ga_status ga_gpu_describe(int gpu, ga_gpu_facts *facts, ga_error *error)
{
    return refuse(gpu, error);
}

ga_status ga_gpu_describe_kernel(int gpu, const ga_plan *plan, ga_kernel_facts *facts,
                                 ga_error *error)
{
    return refuse(gpu, error);
}

ga_status ga_gpu_add(int gpu, const ga_plan *plan, ga_call *call)
{
    return refuse(gpu, &call->error);
}

ga_status ga_gpu_run_resident(int gpu, const ga_machine *machine, ga_problem *problem,
                              const ga_options *options, const ga_stream streams[GA_OPERANDS],
                              ga_call *call)
{
    return refuse(gpu, &call->error);
}

ga_status ga_gpu_follow(int gpu, ga_stream follower, ga_stream leader, ga_error *error)
{
    return refuse(gpu, error);
}

ga_status ga_gpu_wait(int gpu, ga_stream stream, ga_error *error)
{
    return refuse(gpu, error);
}

ga_status ga_gpu_mark(ga_mark *mark, int gpu, ga_stream stream, ga_error *error)
{
    return refuse(gpu, error);
}

bool ga_gpu_has_passed(ga_mark mark, bool waiting)
{
    return true;
}

ga_status ga_gpu_start_watch(ga_mark *start, int gpu, ga_error *error)
{
    *start = (ga_mark){0};
    return refuse(gpu, error);
}

ga_status ga_gpu_stop_watch(ga_mark start, float *milliseconds, ga_error *error)
{
    return refuse(start.gpu, error);
}

ga_status ga_gpu_locate(const void *address, int *gpu, ga_error *error)
{
    return refuse(0, error);
}

ga_status ga_gpu_allocate(ga_allocation **made, int gpu, int64_t bytes, ga_stream stream,
                          ga_error *error)
{
    return refuse(gpu, error);
}

char *ga_gpu_address(const ga_allocation *allocation)
{
    return NULL;
}

void ga_gpu_hold(ga_allocation *allocation) {}

void ga_gpu_share(ga_allocation *allocation) {}

void ga_gpu_let_go(ga_allocation *allocation) {}

ga_status ga_gpu_pin(int gpu, void *data, ga_error *error)
{
    return refuse(gpu, error);
}

ga_gpu_usage ga_gpu_measure(void)
{
    return (ga_gpu_usage){0};
}

void ga_gpu_release(void) {}

void ga_gpu_close(void) {}

/* NOLINTEND(misc-unused-parameters) */
