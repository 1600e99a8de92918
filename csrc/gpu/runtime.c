#include "gpu/runtime.h"

#include <pthread.h>
#include <stdatomic.h>

#include "cpu/clock.h"

/* The runtime can only set a device, and doing so makes a context on it. Putting back "no context
 * yet", or one that another library made, takes these two calls of the driver's. */
static int (*get_context)(void **context);
static int (*set_context)(void *context);

static pthread_mutex_t start_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool starting, started, closed;
static cudaError_t start_code;
static bool inherited; /* forked from a process that had started CUDA, so must never call it */
static atomic_int visitors;

static bool is_sticky(cudaError_t code)
{
    return code == 226 || code == 700 || code == 702 || code == 710 ||
           (code >= 714 && code <= 719) || code == 721 || code == 810 || code == 911;
}

ga_status ga_check(cudaError_t code, const char *step, ga_error *error)
{
    if (code == cudaSuccess)
        return GA_OK;
    const ga_status status = code == cudaErrorMemoryAllocation ? GA_NO_MEMORY : GA_GPU_FAILED;
    ga_fail(error, status, "%s failed with %s: %s%s", step, cudaGetErrorName(code),
            cudaGetErrorString(code),
            is_sticky(code) ? ". A kernel has faulted, which may have been earlier and in any "
                              "library of this process. CUDA cannot recover from that: restart the "
                              "process, or pass device=\"cpu\""
                            : "");
    error->cuda_name = cudaGetErrorName(code);
    error->step = step;
    return status;
}

static cudaError_t find_in_driver(const char *name, void **function)
{
#if CUDART_VERSION >= 12050
    const cudaError_t code =
        cudaGetDriverEntryPointByVersion(name, function, 12000, cudaEnableDefault, NULL);
#else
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
        code = find_in_driver("cuCtxGetCurrent", (void **)&get_context);
    if (code == cudaSuccess)
        code = find_in_driver("cuCtxSetCurrent", (void **)&set_context);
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
