/* The calls that CUDA 13 removed or changed, made from those that it has. */
#pragma once
#undef hostNumaMultinodeIpcSupported

#ifdef GPUADD_REMOVED_MEMBERS
static __inline__ cudaError_t gpuadd_get_properties(struct cudaDeviceProp *p, int device)
{
    const size_t first = offsetof(struct cudaDeviceProp, clockRate);
    const size_t after =
        offsetof(struct cudaDeviceProp, cooperativeMultiDeviceLaunch) + sizeof(int);
    const cudaError_t error = cudaGetDeviceProperties(p, device);
    if (error != cudaSuccess)
        return error;
    /* The runtime knows nothing of the added members, so what follows them must move up. */
    __builtin_memmove((char *)p + after, (char *)p + first, sizeof *p - after);
    cudaDeviceGetAttribute(&p->clockRate, cudaDevAttrClockRate, device);
    cudaDeviceGetAttribute(&p->memoryClockRate, cudaDevAttrMemoryClockRate, device);
    cudaDeviceGetAttribute(&p->computeMode, cudaDevAttrComputeMode, device);
    cudaDeviceGetAttribute(&p->deviceOverlap, cudaDevAttrGpuOverlap, device);
    cudaDeviceGetAttribute(&p->kernelExecTimeoutEnabled, cudaDevAttrKernelExecTimeout, device);
    cudaDeviceGetAttribute(&p->maxTexture1DLinear, cudaDevAttrMaxTexture1DLinearWidth, device);
    cudaDeviceGetAttribute(&p->singleToDoublePrecisionPerfRatio,
                           cudaDevAttrSingleToDoublePrecisionPerfRatio, device);
    p->cooperativeMultiDeviceLaunch = 0; /* CUDA 13 has no such launch */
    return cudaSuccess;
}
#define cudaGetDeviceProperties gpuadd_get_properties
#endif

/* In C++ these are templates, so that a program's own function of the same name is preferred. */
#if defined(__cplusplus) && __cplusplus >= 201103L
#define GPUADD_FALLBACK                                                                            \
    extern "C++" template <class = void>                                                           \
    inline
#else
#define GPUADD_FALLBACK static __inline__
#endif

#ifndef cudaThreadSynchronize
GPUADD_FALLBACK cudaError_t cudaThreadSynchronize(void)
{
    return cudaDeviceSynchronize();
}
#endif

#ifndef cudaThreadExit
GPUADD_FALLBACK cudaError_t cudaThreadExit(void)
{
    return cudaDeviceReset();
}
#endif

/* These took a device's number, and now take a cudaMemLocation. C cannot have both forms. */
#if defined(__cplusplus) && __cplusplus >= 201103L
static inline cudaMemLocation gpuadd_locate(int device)
{
    cudaMemLocation place = {};
    place.type = device == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice;
    place.id = device;
    return place;
}

GPUADD_FALLBACK cudaError_t cudaMemPrefetchAsync(const void *devPtr, size_t count, int dstDevice,
                                                 cudaStream_t stream = nullptr)
{
    return cudaMemPrefetchAsync(devPtr, count, gpuadd_locate(dstDevice), 0, stream);
}

GPUADD_FALLBACK cudaError_t cudaMemAdvise(const void *devPtr, size_t count, cudaMemoryAdvise advice,
                                          int device)
{
    return cudaMemAdvise(devPtr, count, advice, gpuadd_locate(device));
}
#endif
