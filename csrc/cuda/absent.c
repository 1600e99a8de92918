/* Takes this folder's place in a build without CUDA. setup.py says why in GA_WHY_NO_CUDA. */
#include "cuda/gpu.h"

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

void ga_gpu_close(void) {}

ga_gpu_usage ga_gpu_measure(void)
{
    return (ga_gpu_usage){0};
}

void ga_gpu_empty_cache(void) {}
