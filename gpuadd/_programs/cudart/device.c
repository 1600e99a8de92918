/* The one device: choosing it, its properties and attributes, and a kernel's occupancy on it. */
#include <stdio.h>

#include "channel.h"

/* Each field of cudaDeviceProp, its attribute, and its name and axis in gpuadd.GPUInfo. */
#define EACH_PROPERTY(X)                                                                           \
    X(major, ComputeCapabilityMajor, "compute_capability 0")                                       \
    X(minor, ComputeCapabilityMinor, "compute_capability 1")                                       \
    X(multiProcessorCount, MultiProcessorCount, "multiprocessors")                                 \
    X(memoryBusWidth, GlobalMemoryBusWidth, "memory_bus_bits")                                     \
    X(l2CacheSize, L2CacheSize, "l2_cache")                                                        \
    X(totalConstMem, TotalConstantMemory, "constant_memory")                                       \
    X(sharedMemPerBlock, MaxSharedMemoryPerBlock, "shared_memory_per_block")                       \
    X(sharedMemPerBlockOptin, MaxSharedMemoryPerBlockOptin, "most_shared_memory_per_block")        \
    X(sharedMemPerMultiprocessor, MaxSharedMemoryPerMultiprocessor,                                \
      "shared_memory_per_multiprocessor")                                                          \
    X(reservedSharedMemPerBlock, ReservedSharedMemoryPerBlock, "reserved_shared_memory_per_block") \
    X(regsPerBlock, MaxRegistersPerBlock, "registers_per_block")                                   \
    X(regsPerMultiprocessor, MaxRegistersPerMultiprocessor, "registers_per_multiprocessor")        \
    X(warpSize, WarpSize, "warp_size")                                                             \
    X(maxThreadsPerBlock, MaxThreadsPerBlock, "max_threads_per_block")                             \
    X(maxThreadsPerMultiProcessor, MaxThreadsPerMultiProcessor, "max_threads_per_multiprocessor")  \
    X(maxBlocksPerMultiProcessor, MaxBlocksPerMultiprocessor, "max_blocks_per_multiprocessor")     \
    X(maxThreadsDim[0], MaxBlockDimX, "max_block_dim 0")                                           \
    X(maxThreadsDim[1], MaxBlockDimY, "max_block_dim 1")                                           \
    X(maxThreadsDim[2], MaxBlockDimZ, "max_block_dim 2")                                           \
    X(maxGridSize[0], MaxGridDimX, "max_grid_dim 0")                                               \
    X(maxGridSize[1], MaxGridDimY, "max_grid_dim 1")                                               \
    X(maxGridSize[2], MaxGridDimZ, "max_grid_dim 2")                                               \
    X(maxTexture1D, MaxTexture1DWidth, "max_texture_1d")                                           \
    X(maxTexture2D[0], MaxTexture2DWidth, "max_texture_2d 0")                                      \
    X(maxTexture2D[1], MaxTexture2DHeight, "max_texture_2d 1")                                     \
    X(maxTexture3D[0], MaxTexture3DWidth, "max_texture_3d 0")                                      \
    X(maxTexture3D[1], MaxTexture3DHeight, "max_texture_3d 1")                                     \
    X(maxTexture3D[2], MaxTexture3DDepth, "max_texture_3d 2")                                      \
    X(maxTexture1DLayered[0], MaxTexture1DLayeredWidth, "max_texture_1d_layered")                  \
    X(maxTexture1DLayered[1], MaxTexture1DLayeredLayers, "max_texture_1d_layers")                  \
    X(maxTexture2DLayered[0], MaxTexture2DLayeredWidth, "max_texture_2d_layered 0")                \
    X(maxTexture2DLayered[1], MaxTexture2DLayeredHeight, "max_texture_2d_layered 1")               \
    X(maxTexture2DLayered[2], MaxTexture2DLayeredLayers, "max_texture_2d_layers")                  \
    X(memPitch, MaxPitch, "max_pitch")                                                             \
    X(textureAlignment, TextureAlignment, "texture_alignment")                                     \
    X(asyncEngineCount, AsyncEngineCount, "copy_engines")                                          \
    X(integrated, Integrated, "integrated")                                                        \
    X(ECCEnabled, EccEnabled, "ecc")                                                               \
    X(computePreemptionSupported, ComputePreemptionSupported, "compute_preemption")                \
    X(cooperativeLaunch, CooperativeLaunch, "cooperative_launch")                                  \
    X(pciDomainID, PciDomainId, "pci_domain")                                                      \
    X(pciBusID, PciBusId, "pci_bus")                                                               \
    X(pciDeviceID, PciDeviceId, "pci_device")                                                      \
    X(canMapHostMemory, CanMapHostMemory, "yes")                                                   \
    X(unifiedAddressing, UnifiedAddressing, "yes")                                                 \
    X(managedMemory, ManagedMemory, "yes")                                                         \
    X(concurrentManagedAccess, ConcurrentManagedAccess, "yes")                                     \
    X(concurrentKernels, ConcurrentKernels, "yes")                                                 \
    X(streamPrioritiesSupported, StreamPrioritiesSupported, "yes")                                 \
    X(memoryPoolsSupported, MemoryPoolsSupported, "yes")                                           \
    X(pageableMemoryAccess, PageableMemoryAccess, "no")

/* CUDA 13 has these only as attributes. */
#define EACH_OLD_PROPERTY(X)                                                                       \
    X(clockRate, ClockRate, "clock_khz")                                                           \
    X(memoryClockRate, MemoryClockRate, "memory_clock_khz")                                        \
    X(kernelExecTimeoutEnabled, KernelExecTimeout, "kernel_time_limit")                            \
    X(deviceOverlap, GpuOverlap, "yes")                                                            \
    X(computeMode, ComputeMode, "no")

#define RETURN_PROPERTY(field, attribute, name)                                                    \
    case cudaDevAttr##attribute: return name;
#define FILL_PROPERTY(field, attribute, name)                                                      \
    prop->field = (__typeof__(prop->field))ASK("read_property %s", name).values[0];

static const char *property_of(enum cudaDeviceAttr attribute)
{
    switch (attribute) {
        EACH_PROPERTY(RETURN_PROPERTY) // NOLINT(bugprone-branch-clone)
        EACH_OLD_PROPERTY(RETURN_PROPERTY)
    default: return attribute > 0 && attribute < cudaDevAttrMax ? "unknown" : "invalid";
    }
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attr, int device)
{
    FORWARD_INTO(value, "read_attribute %d %s", device, property_of(attr));
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *prop, int device)
{
    const gpuadd_reply reply = ASK("describe_device %d", device);
    if (reply.error)
        return (cudaError_t)reply.error;
    *prop = (struct cudaDeviceProp){.totalGlobalMem = reply.values[0]};
    snprintf(prop->name, sizeof prop->name, "%.255s", reply.text);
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
    FORWARD("describe_device %d", device);
}

cudaError_t cudaDeviceCanAccessPeer(int *canAccessPeer, int device, int peerDevice)
{
    FORWARD_INTO(canAccessPeer, "read_attribute %d no", device ? device : peerDevice);
}

cudaError_t cudaDeviceReset(void)
{
    FORWARD("reset");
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
    FORWARD("accept");
}

cudaError_t cudaDeviceSetCacheConfig(enum cudaFuncCache cacheConfig)
{
    FORWARD("accept");
}

cudaError_t cudaFuncSetCacheConfig(const void *func, enum cudaFuncCache cacheConfig)
{
    FORWARD("accept");
}

cudaError_t cudaFuncSetAttribute(const void *func, enum cudaFuncAttribute attr, int value)
{
    if (attr == cudaFuncAttributeMaxDynamicSharedMemorySize)
        FORWARD("allow_shared_memory %p %d", func, value);
    FORWARD("accept");
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attr, const void *func)
{
    const gpuadd_reply reply = ASK("describe_kernel %p", func);
    const int major = (int)ASK("read_property compute_capability 0").values[0],
              minor = (int)ASK("read_property compute_capability 1").values[0];
    *attr = (struct cudaFuncAttributes){
        .sharedSizeBytes = reply.values[0],
        .localSizeBytes = reply.values[1],
        .maxThreadsPerBlock = (int)reply.values[2],
        .numRegs = (int)reply.values[3],
        .maxDynamicSharedSizeBytes = (int)reply.values[4],
        .ptxVersion = 75,
        .binaryVersion = 10 * major + minor,
    };
    return (cudaError_t)reply.error;
}

/* cuda_runtime.h builds cudaOccupancyMaxPotentialBlockSize from these and the attributes. */

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, const void *func,
                                                          int blockSize, size_t dynamicSMemSize)
{
    FORWARD_INTO(numBlocks, "count_active_blocks %p %d %zu", func, blockSize, dynamicSMemSize);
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
    FORWARD_INTO(dynamicSmemSize, "count_spare_shared_memory %p %d", func, numBlocks);
}
