/* Which GPUs can be used, and why not. setup.py lists in GA_ARCHS the compute capabilities that
 * have native code, from the oldest up. There is also PTX, which a driver compiles for later GPUs.
 */
#include <glob.h>
#include <pthread.h>
#include <string.h>

#include "cuda/internal.h"

#ifndef GA_SYSFS
#define GA_SYSFS "/sys"
#endif

enum { REASON_BYTES = 320 };

static const int archs[] = {GA_ARCHS};

static int gpu_count;
static struct {
    ga_limits limits;
    char why_not[REASON_BYTES];
} gpus[GA_MAX_GPUS];

/* Native code also runs on later GPUs of the same major version, except on these Jetsons. */
static bool has_native_code(int arch)
{
    const bool is_jetson = arch == 62 || arch == 72 || arch == 87;
    for (size_t i = 0; i < sizeof archs / sizeof archs[0]; i++)
        if (archs[i] == arch || (!is_jetson && archs[i] < arch && archs[i] / 10 == arch / 10))
            return true;
    return false;
}

static void check_code(int gpu, int major, int minor)
{
    const int arch = 10 * major + minor;
    int driver = 0;
    if (arch < archs[0])
        snprintf(gpus[gpu].why_not, REASON_BYTES,
                 "this build of gpuadd has no code for GPU %d, of compute capability %d.%d. "
                 "Install it again from its source with GPUADD_CUDA_ARCHS=%d%s",
                 gpu, major, minor, arch, arch < 75 ? " and CUDA 12" : "");
    else if (!has_native_code(arch) && cudaDriverGetVersion(&driver) == cudaSuccess &&
             driver < CUDART_VERSION)
        snprintf(gpus[gpu].why_not, REASON_BYTES,
                 "this build of gpuadd has only PTX for GPU %d, and a driver of CUDA %d.%d cannot "
                 "compile that of CUDA %d.%d. Update the driver, or install gpuadd again from its "
                 "source with GPUADD_CUDA_ARCHS=%d",
                 gpu, driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000,
                 CUDART_VERSION % 1000 / 10, arch);
}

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
    gpus[gpu].limits =
        (ga_limits){value[2], {value[3], value[4], value[5]}, {value[6], value[7], value[8]}};

    if (code != cudaSuccess)
        snprintf(gpus[gpu].why_not, REASON_BYTES,
                 "GPU %d does not answer (%s). Check it with nvidia-smi", gpu,
                 cudaGetErrorName(code));
    else
        check_code(gpu, value[0], value[1]);
}

static void survey(int count)
{
    gpu_count = (int)ga_min(count, GA_MAX_GPUS);
    for (int gpu = 0; gpu < gpu_count; gpu++)
        survey_one(gpu);
}

/* The PCI bus shows a card even if it has no driver. */
static bool has_nvidia_card(void)
{
    glob_t found = {0};
    bool has_card = false;
    /* NOLINTNEXTLINE(concurrency-mt-unsafe): that is only so of a pattern with a tilde */
    glob(GA_SYSFS "/bus/pci/devices/*/vendor", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char vendor[8] = "";
        FILE *file = fopen(found.gl_pathv[i], "re");
        has_card |= file && fgets(vendor, sizeof vendor, file) && strcmp(vendor, "0x10de\n") == 0;
        if (file)
            fclose(file);
    }
    globfree(&found);
    return has_card;
}

static char why_no_cuda[REASON_BYTES];

static void explain_failed_start(void)
{
    const cudaError_t code = ga_runtime_start(survey);
    int driver = 0;
    if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0 || code == cudaErrorStubLibrary)
        snprintf(
            why_no_cuda, REASON_BYTES,
            has_nvidia_card()
                ? "no NVIDIA driver was found. Install one, or start the container with its GPUs"
                : "no NVIDIA card was found. Without one, add runs on the CPU, plan draws "
                  "launches, and your own kernels and programs run in the simulator");
    else if (code == cudaErrorInsufficientDriver)
        snprintf(why_no_cuda, REASON_BYTES,
                 "the NVIDIA driver is too old: it supports CUDA %d.%d, and gpuadd was built with "
                 "CUDA %d. Update the driver%s",
                 driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000,
                 driver >= 12000 ? ", or install a gpuadd that was built with CUDA 12" : "");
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
