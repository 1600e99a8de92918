/* The parts of the CUDA samples' helper_cuda.h that courses use. Toolkits once came with it. */
#pragma once
#include <cuda_runtime.h>

#include "helper_string.h"

/* Every library of NVIDIA's gives 0 for success, so this takes any of their statuses. */
#define checkCudaErrors(call) gpuadd_check((call), #call, __FILE__, __LINE__)
#define getLastCudaError(message) gpuadd_check(cudaGetLastError(), (message), __FILE__, __LINE__)

template <class Status>
void gpuadd_check(Status status, const char *what, const char *file, int line)
{
    if (!status)
        return;
    fprintf(stderr, "CUDA error at %s:%d code=%d(%s) \"%s\"\n", file, line, (int)status,
            cudaGetErrorName((cudaError_t)status), what);
    exit(EXIT_FAILURE);
}

inline int findCudaDevice(int argc, const char **argv)
{
    const int device = getCmdLineArgumentInt(argc, argv, "device=");
    checkCudaErrors(cudaSetDevice(device));
    return device;
}

/* The CUDA cores in an SM, for the T4 and later GPUs. */
inline int _ConvertSMVer2Cores(int major, int minor)
{
    return major == 7 || (major == 8 && minor == 0) ? 64 : 128;
}
