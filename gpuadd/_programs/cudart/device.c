/* The calls that choose the one device, describe it, and give a kernel's occupancy on it. */
#include <stdio.h>
#include <stdlib.h>

#include "channel.h"
#include "memory.h"

/* Each row is a field of cudaDeviceProp, the matching cudaDevAttr, the field of gpuadd.GPUInfo that
 * holds the value, and its index if that field is a tuple. "yes" and "no" stand for 1 and 0. */
#define EACH_PROPERTY(X)                                                                           \
    X(major, ComputeCapabilityMajor, "compute_capability", 0)                                      \
    X(minor, ComputeCapabilityMinor, "compute_capability", 1)                                      \
    X(multiProcessorCount, MultiProcessorCount, "multiprocessors", 0)                              \
    X(memoryBusWidth, GlobalMemoryBusWidth, "memory_bus_bits", 0)                                  \
    X(l2CacheSize, L2CacheSize, "l2_cache", 0)                                                     \
    X(totalConstMem, TotalConstantMemory, "constant_memory", 0)                                    \
    X(sharedMemPerBlock, MaxSharedMemoryPerBlock, "shared_memory_per_block", 0)                    \
    X(sharedMemPerBlockOptin, MaxSharedMemoryPerBlockOptin, "most_shared_memory_per_block", 0)     \
    X(sharedMemPerMultiprocessor, MaxSharedMemoryPerMultiprocessor,                                \
      "shared_memory_per_multiprocessor", 0)                                                       \
    X(reservedSharedMemPerBlock, ReservedSharedMemoryPerBlock, "reserved_shared_memory_per_block", \
      0)                                                                                           \
    X(regsPerBlock, MaxRegistersPerBlock, "registers_per_block", 0)                                \
    X(regsPerMultiprocessor, MaxRegistersPerMultiprocessor, "registers_per_multiprocessor", 0)     \
    X(warpSize, WarpSize, "warp_size", 0)                                                          \
    X(maxThreadsPerBlock, MaxThreadsPerBlock, "max_threads_per_block", 0)                          \
    X(maxThreadsPerMultiProcessor, MaxThreadsPerMultiProcessor, "max_threads_per_multiprocessor",  \
      0)                                                                                           \
    X(maxBlocksPerMultiProcessor, MaxBlocksPerMultiprocessor, "max_blocks_per_multiprocessor", 0)  \
    X(maxThreadsDim[0], MaxBlockDimX, "max_block_dim", 0)                                          \
    X(maxThreadsDim[1], MaxBlockDimY, "max_block_dim", 1)                                          \
    X(maxThreadsDim[2], MaxBlockDimZ, "max_block_dim", 2)                                          \
    X(maxGridSize[0], MaxGridDimX, "max_grid_dim", 0)                                              \
    X(maxGridSize[1], MaxGridDimY, "max_grid_dim", 1)                                              \
    X(maxGridSize[2], MaxGridDimZ, "max_grid_dim", 2)                                              \
    X(maxTexture1D, MaxTexture1DWidth, "max_texture_1d", 0)                                        \
    X(maxTexture2D[0], MaxTexture2DWidth, "max_texture_2d", 0)                                     \
    X(maxTexture2D[1], MaxTexture2DHeight, "max_texture_2d", 1)                                    \
    X(maxTexture3D[0], MaxTexture3DWidth, "max_texture_3d", 0)                                     \
    X(maxTexture3D[1], MaxTexture3DHeight, "max_texture_3d", 1)                                    \
    X(maxTexture3D[2], MaxTexture3DDepth, "max_texture_3d", 2)                                     \
    X(maxTexture1DLayered[0], MaxTexture1DLayeredWidth, "max_texture_1d_layered", 0)               \
    X(maxTexture1DLayered[1], MaxTexture1DLayeredLayers, "max_texture_1d_layers", 0)               \
    X(maxTexture2DLayered[0], MaxTexture2DLayeredWidth, "max_texture_2d_layered", 0)               \
    X(maxTexture2DLayered[1], MaxTexture2DLayeredHeight, "max_texture_2d_layered", 1)              \
    X(maxTexture2DLayered[2], MaxTexture2DLayeredLayers, "max_texture_2d_layers", 0)               \
    X(memPitch, MaxPitch, "max_pitch", 0)                                                          \
    X(textureAlignment, TextureAlignment, "texture_alignment", 0)                                  \
    X(asyncEngineCount, AsyncEngineCount, "copy_engines", 0)                                       \
    X(integrated, Integrated, "integrated", 0)                                                     \
    X(ECCEnabled, EccEnabled, "ecc", 0)                                                            \
    X(computePreemptionSupported, ComputePreemptionSupported, "compute_preemption", 0)             \
    X(cooperativeLaunch, CooperativeLaunch, "cooperative_launch", 0)                               \
    X(pciDomainID, PciDomainId, "pci_domain", 0)                                                   \
    X(pciBusID, PciBusId, "pci_bus", 0)                                                            \
    X(pciDeviceID, PciDeviceId, "pci_device", 0)                                                   \
    X(canMapHostMemory, CanMapHostMemory, "yes", 0)                                                \
    X(unifiedAddressing, UnifiedAddressing, "yes", 0)                                              \
    X(managedMemory, ManagedMemory, "yes", 0)                                                      \
    X(concurrentManagedAccess, ConcurrentManagedAccess, "yes", 0)                                  \
    X(concurrentKernels, ConcurrentKernels, "yes", 0)                                              \
    X(streamPrioritiesSupported, StreamPrioritiesSupported, "yes", 0)                              \
    X(memoryPoolsSupported, MemoryPoolsSupported, "yes", 0)                                        \
    X(pageableMemoryAccess, PageableMemoryAccess, "no", 0)

/* CUDA 13 removed these fields from cudaDeviceProp, and kept their attributes. */
#define EACH_OLD_PROPERTY(X)                                                                       \
    X(clockRate, ClockRate, "clock_khz", 0)                                                        \
    X(memoryClockRate, MemoryClockRate, "memory_clock_khz", 0)                                     \
    X(singleToDoublePrecisionPerfRatio, SingleToDoublePrecisionPerfRatio, "fp64_ratio", 0)         \
    X(maxTexture1DLinear, MaxTexture1DLinearWidth, "no", 0)                                        \
    X(kernelExecTimeoutEnabled, KernelExecTimeout, "no", 0)                                        \
    X(deviceOverlap, GpuOverlap, "yes", 0)                                                         \
    X(computeMode, ComputeMode, "no", 0)

#define READ_PROPERTY(name, axis) ASK("read_property", {TEXT(name), INT(axis)}).values[0]
#define FILL_PROPERTY(field, attribute, name, axis)                                                \
    prop->field = (__typeof__(prop->field))READ_PROPERTY(name, axis);
#define RETURN_PROPERTY(field, attribute, name, axis)                                              \
    case cudaDevAttr##attribute: return (property){name, axis};

typedef struct {
    const char *name;
    int axis;
} property;

static property property_of(enum cudaDeviceAttr attribute)
{
    switch (attribute) {
        EACH_PROPERTY(RETURN_PROPERTY)     // NOLINT(bugprone-branch-clone)
        EACH_OLD_PROPERTY(RETURN_PROPERTY) // NOLINT(bugprone-branch-clone)
    default: return (property){attribute > 0 && attribute < cudaDevAttrMax ? "unknown" : "invalid"};
    }
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attr, int device)
{
    const property wanted = property_of(attr);
    FORWARD_INTO(value, "read_attribute", {INT(device), TEXT(wanted.name), INT(wanted.axis)});
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *prop, int device)
{
    const gpuadd_reply reply = ASK("describe_device", {INT(device)});
    if (reply.error)
        return reply.error;
    *prop = (struct cudaDeviceProp){.totalGlobalMem = reply.values[0]};
    snprintf(prop->name, sizeof prop->name, "%s", (const char *)reply.data);
    free(reply.data);
    EACH_PROPERTY(FILL_PROPERTY)
#if CUDART_VERSION < 13000
    EACH_OLD_PROPERTY(FILL_PROPERTY)
#endif
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count)
{
    *count = 1;
    return cudaSuccess;
}

cudaError_t cudaGetDevice(int *device)
{
    *device = 0;
    return cudaSuccess;
}

cudaError_t cudaChooseDevice(int *device, const struct cudaDeviceProp *prop)
{
    return cudaGetDevice(device);
}

cudaError_t cudaSetDevice(int device)
{
    FORWARD("set_device", {INT(device)});
}

cudaError_t cudaDeviceCanAccessPeer(int *canAccessPeer, int device, int peerDevice)
{
    FORWARD_INTO(canAccessPeer, "read_attribute",
                 {INT(device ? device : peerDevice), TEXT("no"), INT(0)});
}

/* The one device has no peer. */

cudaError_t cudaDeviceEnablePeerAccess(int peerDevice, unsigned flags)
{
    FORWARD("find_peer", {INT(peerDevice)});
}

cudaError_t cudaDeviceDisablePeerAccess(int peerDevice)
{
    FORWARD("find_peer", {INT(peerDevice)});
}

cudaError_t cudaDeviceReset(void)
{
    return gpuadd_release(REQUEST(__func__, "reset"));
}

cudaError_t cudaRuntimeGetVersion(int *runtimeVersion)
{
    *runtimeVersion = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *driverVersion)
{
    return cudaRuntimeGetVersion(driverVersion);
}

cudaError_t cudaSetDeviceFlags(unsigned flags)
{
    FORWARD("accept");
}

cudaError_t cudaDeviceSetLimit(enum cudaLimit limit, size_t value)
{
    FORWARD("set_limit", {INT(limit), SIZE(value)});
}

cudaError_t cudaDeviceGetLimit(size_t *pValue, enum cudaLimit limit)
{
    FORWARD_INTO(pValue, "read_limit", {INT(limit)});
}

cudaError_t cudaDeviceSetCacheConfig(enum cudaFuncCache cacheConfig)
{
    FORWARD("accept");
}

cudaError_t cudaDeviceSetSharedMemConfig(enum cudaSharedMemConfig config)
{
    FORWARD("accept");
}

cudaError_t cudaDeviceGetSharedMemConfig(enum cudaSharedMemConfig *pConfig)
{
    *pConfig = cudaSharedMemBankSizeFourByte; /* no GPU since Kepler has another */
    return cudaSuccess;
}

cudaError_t cudaFuncSetCacheConfig(const void *func, enum cudaFuncCache cacheConfig)
{
    FORWARD("accept");
}

cudaError_t cudaFuncSetAttribute(const void *func, enum cudaFuncAttribute attr, int value)
{
    if (attr == cudaFuncAttributeMaxDynamicSharedMemorySize)
        FORWARD("allow_shared_memory", {POINTER(func), INT(value)});
    FORWARD("accept");
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attr, const void *func)
{
    const gpuadd_reply reply = ASK("describe_kernel", {POINTER(func)});
    const int major = (int)READ_PROPERTY("compute_capability", 0),
              minor = (int)READ_PROPERTY("compute_capability", 1);
    *attr = (struct cudaFuncAttributes){
        .sharedSizeBytes = reply.values[0],
        .localSizeBytes = reply.values[1],
        .maxThreadsPerBlock = (int)reply.values[2],
        .numRegs = (int)reply.values[3],
        .maxDynamicSharedSizeBytes = (int)reply.values[4],
        .ptxVersion = 75,
        .binaryVersion = 10 * major + minor,
    };
    return reply.error;
}

/* cuda_runtime.h builds cudaOccupancyMaxPotentialBlockSize from these and the attributes. */

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, const void *func,
                                                          int blockSize, size_t dynamicSMemSize)
{
    FORWARD_INTO(numBlocks, "count_active_blocks",
                 {POINTER(func), INT(blockSize), SIZE(dynamicSMemSize)});
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *numBlocks, const void *func,
                                                                   int blockSize,
                                                                   size_t dynamicSMemSize,
                                                                   unsigned flags)
{
    return cudaOccupancyMaxActiveBlocksPerMultiprocessor(numBlocks, func, blockSize,
                                                         dynamicSMemSize);
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t *dynamicSmemSize, const void *func,
                                                      int numBlocks, int blockSize)
{
    FORWARD_INTO(dynamicSmemSize, "count_spare_shared_memory", {POINTER(func), INT(numBlocks)});
}
