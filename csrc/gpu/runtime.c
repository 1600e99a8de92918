#include "gpu/runtime.h"

#include <pthread.h>
#include <stdatomic.h>

#include "cpu/clock.h"

/* The runtime can only set a device, and doing so makes a context on it. Putting back "no context
 * yet", or one that another library made, takes the driver's own calls. */
static int (*get_context)(void **context);
static int (*set_context)(void *context);
static int (*get_context_id)(void *context, unsigned long long *id);

/* Unlike the runtime's, this one makes no context. */
static int (*get_pointer_attribute)(void *value, int attribute, const void *address);

/* NULL before driver 555. */
static int (*record_context)(void *context, cudaEvent_t event);

static pthread_mutex_t start_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool starting, started, closed;
static cudaError_t start_code;
static bool inherited; /* forked from a process that had started CUDA, so must never call it */
static atomic_int visitors;

static const char *advice(cudaError_t code)
{
    switch (code) {
    case cudaErrorMemoryAllocation:
        return ". The GPU has too little memory free even for CUDA's own needs: see nvidia-smi";
    case cudaErrorDevicesUnavailable:
        return ". Another process may hold the GPU exclusively: see nvidia-smi";
    case cudaErrorContextIsDestroyed:
        return ". Something reset the GPU's context after gpuadd had used it: restart the process";
    case cudaErrorIllegalAddress:
    case cudaErrorLaunchTimeout:
    case cudaErrorAssert:
    case cudaErrorHardwareStackError:
    case cudaErrorIllegalInstruction:
    case cudaErrorMisalignedAddress:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorLaunchFailure:
        return ". A kernel has faulted, which may have been earlier and in any library of this "
               "process. CUDA cannot recover from that: restart the process";
    default: return "";
    }
}

ga_status ga_check(cudaError_t code, const char *step, ga_error *error)
{
    if (code == cudaSuccess)
        return GA_OK;
    const ga_status status = code == cudaErrorMemoryAllocation ? GA_NO_MEMORY : GA_GPU_FAILED;
    ga_fail(error, status, "%s failed with %s: %s%s", step, cudaGetErrorName(code),
            cudaGetErrorString(code), advice(code));
    error->cuda_name = cudaGetErrorName(code);
    error->step = step;
    return status;
}

static cudaError_t find_in_driver(const char *name, unsigned version, void **function)
{
#if CUDART_VERSION >= 12050
    const cudaError_t code =
        cudaGetDriverEntryPointByVersion(name, function, version, cudaEnableDefault, NULL);
#else
    (void)version;
    const cudaError_t code = cudaGetDriverEntryPoint(name, function, cudaEnableDefault, NULL);
#endif
    return code == cudaSuccess && !*function ? cudaErrorSymbolNotFound : code;
}

static bool admit(void)
{
    if (inherited)
        return false;
    visitors++;
    if (!closed)
        return true;
    visitors--;
    return false;
}

static cudaError_t start(void (*survey)(int count))
{
    if (!admit())
        return cudaErrorCudartUnloading;
    int count = 0;
    cudaError_t code = cudaGetDeviceCount(&count);
    if (code == cudaSuccess)
        code = find_in_driver("cuCtxGetCurrent", 12000, (void **)&get_context);
    if (code == cudaSuccess)
        code = find_in_driver("cuCtxSetCurrent", 12000, (void **)&set_context);
    if (code == cudaSuccess)
        code = find_in_driver("cuCtxGetId", 12000, (void **)&get_context_id);
    if (code == cudaSuccess)
        code = find_in_driver("cuPointerGetAttribute", 12000, (void **)&get_pointer_attribute);
    if (code == cudaSuccess &&
        find_in_driver("cuCtxRecordEvent", 12050, (void **)&record_context) != cudaSuccess)
        record_context = NULL;
    if (code == cudaSuccess)
        survey(count);
    visitors--;
    return code;
}

cudaError_t ga_runtime_start(void (*survey)(int count))
{
    if (inherited)
        return cudaErrorInitializationError;
    if (!started) {
        starting = true;
        pthread_mutex_lock(&start_lock);
        if (!started)
            start_code = start(survey);
        started = true;
        pthread_mutex_unlock(&start_lock);
    }
    return start_code;
}

int ga_gpu_current(void)
{
    if (ga_gpu_count() < 2 || !admit())
        return 0;
    void *context = NULL;
    int gpu = 0;
    if (get_context(&context) != 0 || !context || cudaGetDevice(&gpu) != cudaSuccess)
        gpu = 0;
    visitors--;
    return gpu;
}

ga_status ga_gpu_locate(const void *address, int *gpu, ga_error *error)
{
    enum { DEVICE_ORDINAL = 9 }; /* CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL */
    if (ga_gpu_count() == 0 || !admit())
        return ga_fail(error, GA_NO_GPU, "an array is on a GPU, but %s.",
                       ga_gpu_count() ? "the process is exiting" : ga_gpu_why_not(0));
    const cudaError_t code = (cudaError_t)get_pointer_attribute(gpu, DEVICE_ORDINAL, address);
    visitors--;
    if (code != cudaErrorInvalidValue)
        return ga_check(code, "cuPointerGetAttribute", error);
    *gpu = -1;
    return GA_OK;
}

ga_status ga_record_context(cudaEvent_t event, ga_error *error)
{
    void *context = NULL;
    int code = record_context ? get_context(&context) : cudaErrorNotSupported;
    if (code == 0)
        code = record_context(context, event);
    return ga_check((cudaError_t)code, "cuCtxRecordEvent", error);
}

/* A reset destroys our streams and unpins our memory, and using either would then crash. */
static cudaError_t check_same_context(int gpu)
{
    static _Atomic unsigned long long first_ids[GA_MAX_GPUS]; /* each plus 1, so 0 is "none yet" */
    unsigned long long id = 0, first = 0;
    const cudaError_t code = (cudaError_t)get_context_id(NULL, &id);
    if (code != cudaSuccess || first_ids[gpu] == id + 1)
        return code;
    const bool is_first = atomic_compare_exchange_strong(&first_ids[gpu], &first, id + 1);
    return is_first || first == id + 1 ? cudaSuccess : cudaErrorContextIsDestroyed;
}

/* The driver's codes that these calls can give have the same numbers as the runtime's. */
ga_status ga_enter(ga_visit *visit, int gpu, ga_error *error)
{
    *visit = (ga_visit){.gpu = gpu};
    if (!admit())
        return ga_fail(error, GA_NO_GPU, "CUDA is closed to a process that %s",
                       inherited ? "was forked after it started" : "is exiting");
    ga_status status =
        ga_check((cudaError_t)get_context(&visit->callers_context), "cuCtxGetCurrent", error);
    if (status != GA_OK) {
        visitors--;
        return status;
    }
    visit->inside = true;
    status = GA_CUDA(error, cudaSetDevice, gpu);
    if (status == GA_OK)
        status = ga_check(check_same_context(gpu), "cuCtxGetId", error);
    return status == GA_OK ? GA_OK : ga_leave(visit, status, error);
}

ga_status ga_leave(ga_visit *visit, ga_status status, ga_error *error)
{
    if (!visit->inside)
        return status;
    visit->inside = false;
    const cudaError_t code = (cudaError_t)set_context(visit->callers_context);
    visitors--;
    return ga_check_also(status, code, "cuCtxSetCurrent", error);
}

void ga_gpu_close(void)
{
    closed = true;
    while (!inherited && visitors > 0)
        ga_nap();
}

/* If CUDA failed to start, the child is without a GPU for the same reason as its parent. */
static void after_fork_in_child(void)
{
    inherited = starting && !(started && start_code != cudaSuccess);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, after_fork_in_child);
}
