/* Gives cudaDeviceProp the members that CUDA 13 removed. It must come before CUDA's own headers.
 *
 * The macro has the name of the struct's last member, so it expands once, inside the struct.
 * removed_calls.h then undefines it. Macros named after the removed members would be simpler, but
 * would also rename a program's own variables. */
#ifndef __DRIVER_TYPES_H__
#define GPUADD_REMOVED_MEMBERS
#define hostNumaMultinodeIpcSupported                                                              \
    hostNumaMultinodeIpcSupported, clockRate, memoryClockRate, computeMode, deviceOverlap,         \
        kernelExecTimeoutEnabled, maxTexture1DLinear, singleToDoublePrecisionPerfRatio,            \
        cooperativeMultiDeviceLaunch
#endif
