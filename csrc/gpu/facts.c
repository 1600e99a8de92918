/* The facts behind device_query. Asking for them makes no context. */
#include <stdio.h>

#include "gpu/runtime.h"

/* A name that comes several times in a row is one fact with that many numbers. */
static const struct {
    const char *name;
    enum cudaDeviceAttr attribute;
} attributes[] = {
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

enum { ATTRIBUTES = sizeof attributes / sizeof attributes[0] };
_Static_assert(ATTRIBUTES + 3 <= GA_MAX_FACTS, "room for the attributes, memory and versions");

static void note(ga_gpu_facts *facts, const char *name, int64_t value)
{
    facts->fact[facts->count].name = name;
    facts->fact[facts->count++].value = value;
}

ga_status ga_gpu_describe(int gpu, ga_gpu_facts *facts, ga_error *error)
{
    struct cudaDeviceProp properties;
    const ga_status status = GA_CUDA(error, cudaGetDeviceProperties, &properties, gpu);
    if (status != GA_OK)
        return status;
    snprintf(facts->name, sizeof facts->name, "%s", properties.name);
    facts->count = 0;
    note(facts, "total_memory", (int64_t)properties.totalGlobalMem);

    int value = 0;
    if (cudaDriverGetVersion(&value) == cudaSuccess)
        note(facts, "driver_version", value);
    if (cudaRuntimeGetVersion(&value) == cudaSuccess)
        note(facts, "runtime_version", value);
    for (int i = 0; i < ATTRIBUTES; i++)
        if (cudaDeviceGetAttribute(&value, attributes[i].attribute, gpu) == cudaSuccess)
            note(facts, attributes[i].name, value);
    return GA_OK;
}
