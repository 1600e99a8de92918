/* The device attributes behind device_query. Asking for them makes no context. */
#include "cuda/internal.h"

/* A name that comes several times in a row is a tuple of that many numbers. */
static const struct {
    const char *name;
    enum cudaDeviceAttr attribute;
} wanted[] = {
    {"compute_capability", cudaDevAttrComputeCapabilityMajor},
    {"compute_capability", cudaDevAttrComputeCapabilityMinor},
    {"multiprocessors", cudaDevAttrMultiProcessorCount},
    {"clock_khz", cudaDevAttrClockRate},
    {"memory_clock_khz", cudaDevAttrMemoryClockRate},
    {"memory_bus_bits", cudaDevAttrGlobalMemoryBusWidth},
    {"l2_cache", cudaDevAttrL2CacheSize},
    {"constant_memory", cudaDevAttrTotalConstantMemory},
    {"shared_memory_per_block", cudaDevAttrMaxSharedMemoryPerBlock},
    {"shared_memory_per_multiprocessor", cudaDevAttrMaxSharedMemoryPerMultiprocessor},
    {"registers_per_block", cudaDevAttrMaxRegistersPerBlock},
    {"registers_per_multiprocessor", cudaDevAttrMaxRegistersPerMultiprocessor},
    {"reserved_shared_memory_per_block", cudaDevAttrReservedSharedMemoryPerBlock},
    {"max_blocks_per_multiprocessor", cudaDevAttrMaxBlocksPerMultiprocessor},
    {"warp_size", cudaDevAttrWarpSize},
    {"max_threads_per_multiprocessor", cudaDevAttrMaxThreadsPerMultiProcessor},
    {"max_threads_per_block", cudaDevAttrMaxThreadsPerBlock},
    {"max_block_dim", cudaDevAttrMaxBlockDimX},
    {"max_block_dim", cudaDevAttrMaxBlockDimY},
    {"max_block_dim", cudaDevAttrMaxBlockDimZ},
    {"max_grid_dim", cudaDevAttrMaxGridDimX},
    {"max_grid_dim", cudaDevAttrMaxGridDimY},
    {"max_grid_dim", cudaDevAttrMaxGridDimZ},
    {"max_texture_1d", cudaDevAttrMaxTexture1DWidth},
    {"max_texture_2d", cudaDevAttrMaxTexture2DWidth},
    {"max_texture_2d", cudaDevAttrMaxTexture2DHeight},
    {"max_texture_3d", cudaDevAttrMaxTexture3DWidth},
    {"max_texture_3d", cudaDevAttrMaxTexture3DHeight},
    {"max_texture_3d", cudaDevAttrMaxTexture3DDepth},
    {"max_texture_1d_layered", cudaDevAttrMaxTexture1DLayeredWidth},
    {"max_texture_1d_layers", cudaDevAttrMaxTexture1DLayeredLayers},
    {"max_texture_2d_layered", cudaDevAttrMaxTexture2DLayeredWidth},
    {"max_texture_2d_layered", cudaDevAttrMaxTexture2DLayeredHeight},
    {"max_texture_2d_layers", cudaDevAttrMaxTexture2DLayeredLayers},
    {"max_pitch", cudaDevAttrMaxPitch},
    {"texture_alignment", cudaDevAttrTextureAlignment},
    {"copy_engines", cudaDevAttrAsyncEngineCount},
    {"concurrent_copy_and_kernel", cudaDevAttrGpuOverlap},
    {"kernel_time_limit", cudaDevAttrKernelExecTimeout},
    {"integrated", cudaDevAttrIntegrated},
    {"can_map_host_memory", cudaDevAttrCanMapHostMemory},
    {"surface_alignment", cudaDevAttrSurfaceAlignment},
    {"ecc", cudaDevAttrEccEnabled},
    {"unified_addressing", cudaDevAttrUnifiedAddressing},
    {"managed_memory", cudaDevAttrManagedMemory},
    {"compute_preemption", cudaDevAttrComputePreemptionSupported},
    {"cooperative_launch", cudaDevAttrCooperativeLaunch},
    /* CUDA 13 dropped this attribute's name, and drivers still answer to its number. */
    {"cooperative_multi_device_launch", (enum cudaDeviceAttr)96},
    {"pci_domain", cudaDevAttrPciDomainId},
    {"pci_bus", cudaDevAttrPciBusId},
    {"pci_device", cudaDevAttrPciDeviceId},
    {"compute_mode", cudaDevAttrComputeMode},
};

void ga_gpu_describe(int gpu, ga_gpu_attributes *attributes, ga_error *error)
{
    enum { WANTED = sizeof wanted / sizeof wanted[0] };
    _Static_assert(WANTED + 3 < sizeof attributes->list / sizeof attributes->list[0],
                   "room for all");
    struct cudaDeviceProp properties = {0};
    if (!GA_CUDA(error, cudaGetDeviceProperties, &properties, gpu))
        return;
    *attributes =
        (ga_gpu_attributes){.list = {{"total_memory", (int64_t)properties.totalGlobalMem}}};
    snprintf(attributes->name, sizeof attributes->name, "%s", properties.name);

    ga_attribute *next = &attributes->list[1];
    int value = 0;
    if (cudaDriverGetVersion(&value) == cudaSuccess)
        *next++ = (ga_attribute){"driver_version", value};
    if (cudaRuntimeGetVersion(&value) == cudaSuccess)
        *next++ = (ga_attribute){"runtime_version", value};
    for (int i = 0; i < WANTED; i++)
        if (cudaDeviceGetAttribute(&value, wanted[i].attribute, gpu) == cudaSuccess)
            *next++ = (ga_attribute){wanted[i].name, value};
}
