/* The stand-in's GPUs, contexts and failures. STANDIN_GPUS lists compute capabilities, such as
 * "8.6,99.0", and STANDIN_DRIVER is the driver's version. Each GPU has an RTX 3090 Ti's attributes.
 */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "standin.h"

enum { MAX_GPUS = 8 };

standin_state standin = {.device_limit = INT64_MAX, .pinned_limit = INT64_MAX};

static int gpu_count, capabilities[MAX_GPUS][2];
static pid_t starter;
static atomic_bool unloaded;
static _Thread_local void *context; /* a GPU's entry in `capabilities`, or `other_context` */
static char other_context;

void standin_abort(const char *condition)
{
    fprintf(stderr, "the stand-in for cudart requires %s\n", condition);
    abort();
}

cudaError_t standin_call(const char *name)
{
    REQUIRE(getpid() == starter && !unloaded);
    /* Relaxed, so as not to order threads and hide their races from the sanitizer. */
    if (atomic_fetch_sub_explicit(&standin.calls_until_failure, 1, memory_order_relaxed) != 1)
        return cudaSuccess;
    standin.failed_call = name;
    return (cudaError_t)standin.failure;
}

cudaError_t standin_call_in_context(const char *name)
{
    REQUIRE(context != NULL);
    const cudaError_t code = standin_call(name);
    return code != cudaSuccess ? code : (cudaError_t)standin.sticky_failure;
}

bool standin_in_other_context(void)
{
    return context == &other_context;
}

int cuCtxCreate(void)
{
    context = &other_context;
    return 0;
}

int standin_current_gpu(void)
{
    if (standin_in_other_context())
        return 0;
    return context ? (int)((int (*)[2])context - capabilities) : -1;
}

static void unload(void)
{
    unloaded = true;
    if (getpid() == starter)
        standin_abandon_legacy_streams();
    REQUIRE(getpid() != starter || standin.queued == 0);
    usleep(20000); /* time for a thread that is still calling to be caught */
}

cudaError_t cudaDriverGetVersion(int *driverVersion)
{
    const char *setting = getenv("STANDIN_DRIVER");
    *driverVersion = setting ? (int)strtol(setting, NULL, 10) : CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int *runtimeVersion)
{
    *runtimeVersion = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count)
{
    int driver = 0;
    cudaDriverGetVersion(&driver);
    if (driver < 12000) /* as the wheel's cudart, whichever headers this is built with */
        return cudaErrorInsufficientDriver;
    if (starter && starter != getpid())
        return cudaErrorInitializationError;
    if (!starter)
        REQUIRE(atexit(unload) == 0);
    starter = getpid();
    RETURN_IF_FAILS(standin_call);

    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    char *list = getenv("STANDIN_GPUS");
    if (!list)
        list = "8.6,8.6";
    for (gpu_count = 0; *list && gpu_count < MAX_GPUS; gpu_count++, list += *list == ',') {
        capabilities[gpu_count][0] = (int)strtol(list, &list, 10);
        capabilities[gpu_count][1] = (int)strtol(list + 1, &list, 10);
    }
    if (visible && !visible[0])
        return cudaErrorNoDevice;
    *count = gpu_count;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device)
{
    RETURN_IF_FAILS(standin_call);
    REQUIRE(device >= 0 && device < gpu_count);
    context = capabilities[device];
    atomic_fetch_or_explicit(&standin.contexts, 1 << device, memory_order_relaxed);
    return cudaSuccess;
}

cudaError_t cudaGetDevice(int *device)
{
    RETURN_IF_FAILS(standin_call);
    *device = context ? standin_current_gpu() : 0;
    return cudaSuccess;
}

static int cuCtxGetCurrent(void **current)
{
    RETURN_IF_FAILS(standin_call);
    *current = context;
    return 0;
}

static int cuCtxSetCurrent(void *current)
{
    context = current;
    return (int)standin_call(__func__);
}

static int cuCtxGetId(void *asked, unsigned long long *id)
{
    RETURN_IF_FAILS(standin_call);
    REQUIRE(!asked && context);
    *id = standin.resets * MAX_GPUS + standin_current_gpu();
    return 0;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *symbol, void **funcPtr,
                                             unsigned cudaVersion, unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *driverStatus)
{
    RETURN_IF_FAILS(standin_call);
    REQUIRE(cudaVersion <= CUDART_VERSION && flags == cudaEnableDefault && !driverStatus);
#define OFFER(function) *funcPtr = strcmp(symbol, #function) == 0 ? (void *)(function) : *funcPtr
    *funcPtr = NULL;
    OFFER(cuCtxGetCurrent);
    OFFER(cuCtxSetCurrent);
    OFFER(cuCtxGetId);
    OFFER(cuPointerGetAttribute);
    OFFER(cuStreamSynchronize);
    OFFER(cuThreadExchangeStreamCaptureMode);
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *prop, int device)
{
    RETURN_IF_FAILS(standin_call);
    REQUIRE(device >= 0 && device < gpu_count);
    *prop = (struct cudaDeviceProp){.name = "Stand-in <GPU>", .totalGlobalMem = 25322520576};
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attr, int device)
{
    RETURN_IF_FAILS(standin_call);
    REQUIRE(device >= 0 && device < gpu_count);
    switch (attr) {
    case cudaDevAttrComputeCapabilityMajor: *value = capabilities[device][0]; break;
    case cudaDevAttrComputeCapabilityMinor: *value = capabilities[device][1]; break;
    case cudaDevAttrMultiProcessorCount: *value = 84; break;
    case cudaDevAttrMaxThreadsPerMultiProcessor: *value = 1536; break;
    case cudaDevAttrMaxBlocksPerMultiprocessor: *value = 16; break;
    case cudaDevAttrMaxRegistersPerMultiprocessor: *value = 65536; break;
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor: *value = 102400; break;
    case cudaDevAttrReservedSharedMemoryPerBlock: *value = 1024; break;
    case cudaDevAttrL2CacheSize: *value = 65536; break; /* small, so that it is quick to flush */
    case cudaDevAttrMemoryClockRate: *value = 10501000; break;
    case cudaDevAttrGlobalMemoryBusWidth: *value = 384; break;
    case cudaDevAttrWarpSize: *value = 32; break;
    case cudaDevAttrMaxThreadsPerBlock:
    case cudaDevAttrMaxBlockDimX:
    case cudaDevAttrMaxBlockDimY: *value = 1024; break;
    case cudaDevAttrMaxBlockDimZ: *value = 64; break;
    case cudaDevAttrMaxGridDimX: *value = INT32_MAX; break;
    case cudaDevAttrMaxGridDimY:
    case cudaDevAttrMaxGridDimZ: *value = 65535; break;
    case cudaDevAttrMemoryPoolsSupported: *value = !getenv("STANDIN_HAS_NO_POOLS"); break;
    default: return cudaErrorInvalidValue;
    }
    return cudaSuccess;
}

const char *cudaGetErrorName(cudaError_t error)
{
    switch (error) {
    case cudaErrorMemoryAllocation: return "cudaErrorMemoryAllocation";
    case cudaErrorIllegalAddress: return "cudaErrorIllegalAddress";
    default: return "cudaErrorUnknown";
    }
}

const char *cudaGetErrorString(cudaError_t error)
{
    return error == cudaSuccess ? "no error" : "the stand-in was told to fail";
}
