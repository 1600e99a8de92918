/* Which GPUs can be used, and why not. setup.py sets GA_OLDEST_ARCH: every GPU from that one up
 * has native code or can compile its PTX. */
#include <pthread.h>

#include "cuda/internal.h"

enum { REASON_BYTES = 256 };

static int gpu_count;
static struct {
    ga_limits limits;
    char why_not[REASON_BYTES];
} gpus[GA_MAX_GPUS];

static void survey_one(int gpu)
{
    static const enum cudaDeviceAttr attributes[] = {
        cudaDevAttrComputeCapabilityMajor,
        cudaDevAttrComputeCapabilityMinor,
        cudaDevAttrMaxThreadsPerBlock,
        cudaDevAttrMaxBlockDimX,
        cudaDevAttrMaxBlockDimY,
        cudaDevAttrMaxBlockDimZ,
        cudaDevAttrMaxGridDimX,
        cudaDevAttrMaxGridDimY,
        cudaDevAttrMaxGridDimZ,
    };
    enum { COUNT = sizeof attributes / sizeof attributes[0] };
    int value[COUNT] = {0};
    cudaError_t code = cudaSuccess;
    for (int i = 0; i < COUNT && code == cudaSuccess; i++)
        code = cudaDeviceGetAttribute(&value[i], attributes[i], gpu);
    const int major = value[0], minor = value[1];
    gpus[gpu].limits =
        (ga_limits){value[2], {value[3], value[4], value[5]}, {value[6], value[7], value[8]}};

    if (code != cudaSuccess)
        snprintf(gpus[gpu].why_not, REASON_BYTES,
                 "GPU %d does not answer (%s). Check it with nvidia-smi", gpu,
                 cudaGetErrorName(code));
    else if (10 * major + minor < GA_OLDEST_ARCH)
        snprintf(gpus[gpu].why_not, REASON_BYTES,
                 "this build of gpuadd has no code for GPU %d, of compute capability %d.%d. "
                 "Install it again with GPUADD_CUDA_ARCHS=%d%d%s",
                 gpu, major, minor, major, minor, 10 * major + minor < 75 ? " and CUDA 12" : "");
}

static void survey(int count)
{
    gpu_count = (int)ga_min(count, GA_MAX_GPUS);
    for (int gpu = 0; gpu < gpu_count; gpu++)
        survey_one(gpu);
}

static char why_no_cuda[REASON_BYTES];

static void explain_failed_start(void)
{
    const cudaError_t code = ga_runtime_start(survey);
    int driver = 0;
    if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0 || code == cudaErrorStubLibrary)
        snprintf(why_no_cuda, REASON_BYTES,
                 "no NVIDIA driver was found. Install one, or start the container with its GPUs");
    else if (code == cudaErrorInsufficientDriver)
        snprintf(why_no_cuda, REASON_BYTES,
                 "the NVIDIA driver is too old: it supports CUDA %d.%d, and gpuadd was built with "
                 "CUDA %d. Update the driver, or install gpuadd again with an older toolkit",
                 driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
    else
        snprintf(why_no_cuda, REASON_BYTES, "CUDA did not start (%s: %s). Check nvidia-smi",
                 cudaGetErrorName(code), cudaGetErrorString(code));
}

int ga_gpu_count(void)
{
    return ga_runtime_start(survey) == cudaSuccess ? gpu_count : 0;
}

const char *ga_gpu_why_not(int gpu)
{
    static pthread_once_t explained = PTHREAD_ONCE_INIT;
    const cudaError_t code = ga_runtime_start(survey);
    if (code == cudaErrorInitializationError)
        return "CUDA did not start, as happens in a process forked after its parent used CUDA. "
               "Start processes with the \"spawn\" or \"forkserver\" method";
    if (code == cudaErrorNoDevice || (code == cudaSuccess && gpu_count == 0))
        return "no GPU is visible. Check nvidia-smi and CUDA_VISIBLE_DEVICES";
    if (code != cudaSuccess) {
        pthread_once(&explained, explain_failed_start);
        return why_no_cuda;
    }
    if (gpu >= gpu_count)
        return "there is no such GPU. gpuadd.devices() lists the ones there are";
    return gpus[gpu].why_not[0] ? gpus[gpu].why_not : NULL;
}

const ga_limits *ga_gpu_limits(int gpu)
{
    return &gpus[gpu].limits;
}
