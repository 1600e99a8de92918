/* The way into CUDA and out again: starting it, the device guard, and what its errors say.
 *
 * The guard also keeps a forked child out of CUDA, lets exit wait for other threads, and relaxes
 * the thread's capture mode. In the default mode a cudaMalloc or a wait, on any thread, would spoil
 * the graph that another library is capturing. */
#include <pthread.h>
#include <stdatomic.h>

#include "cuda/internal.h"

/* The runtime can only set a device, and doing so makes a context on it. Putting back "no context
 * yet", or one that another library made, takes the driver's own calls. Their error codes have
 * the same numbers as the runtime's. */
static int (*cuCtxGetCurrent)(void **context);
static int (*cuCtxSetCurrent)(void *context);
static int (*cuCtxGetId)(void *context, unsigned long long *id);
static int (*cuPointerGetAttribute)(void *value, int attribute, const void *address);
static int (*cuStreamSynchronize)(cudaStream_t stream);
static int (*cuThreadExchangeStreamCaptureMode)(int *mode);

static pthread_mutex_t start_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool starting, started, closed;
static cudaError_t start_code;
static int device_count;
static bool inherited; /* forked from a process that had started CUDA, so must never call it */
static atomic_int threads_inside;
static void *_Atomic primary_contexts[GA_MAX_GPUS]; /* each known from its first guard on */

static const char *advice(cudaError_t code)
{
    switch (code) {
    case cudaErrorMemoryAllocation:
        return ". The GPU has too little memory free even for CUDA's own needs: see nvidia-smi";
    case cudaErrorDevicesUnavailable:
        return ". Another process may hold the GPU exclusively: see nvidia-smi";
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorUnsupportedPtxVersion:
    case cudaErrorJitCompilerNotFound:
    case cudaErrorJitCompilationDisabled:
        return ". The driver found no code that it can use for this GPU: unset CUDA's variables "
               "for PTX, or install gpuadd again from its source with the GPU in GPUADD_CUDA_ARCHS";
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

bool ga_check(cudaError_t code, const char *function, ga_error *error)
{
    if (code != cudaSuccess && ga_ok(error)) {
        ga_fail(error, code == cudaErrorMemoryAllocation ? GA_NO_MEMORY : GA_GPU_FAILED,
                "%s failed with %s: %s%s", function, cudaGetErrorName(code),
                cudaGetErrorString(code), advice(code));
        error->cuda_name = cudaGetErrorName(code);
        error->function = function;
    }
    return ga_ok(error);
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
    threads_inside++;
    if (!closed)
        return true;
    threads_inside--;
    return false;
}

static bool admit_or_fail(ga_error *error)
{
    if (admit())
        return true;
    ga_fail(error, GA_NO_GPU, "CUDA is closed to a process that %s",
            inherited ? "was forked after it started" : "is exiting");
    return false;
}

#define FIND(function, version) find_in_driver(#function, version, (void **)&(function))

static cudaError_t start(void (*survey)(int count))
{
    if (!admit())
        return cudaErrorCudartUnloading;
    cudaError_t code = cudaGetDeviceCount(&device_count);
    code = code ? code : FIND(cuCtxGetCurrent, 12000);
    code = code ? code : FIND(cuCtxSetCurrent, 12000);
    code = code ? code : FIND(cuCtxGetId, 12000);
    code = code ? code : FIND(cuPointerGetAttribute, 12000);
    code = code ? code : FIND(cuStreamSynchronize, 12000);
    code = code ? code : FIND(cuThreadExchangeStreamCaptureMode, 12000);
    if (code == cudaSuccess)
        survey(device_count);
    threads_inside--;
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
    if (!started || start_code != cudaSuccess || device_count < 2 || !admit())
        return 0;
    void *context = NULL;
    int gpu = 0;
    if (cuCtxGetCurrent(&context) != 0 || !context || cudaGetDevice(&gpu) != cudaSuccess)
        gpu = 0;
    threads_inside--;
    return gpu;
}

int ga_gpu_of_address(const void *address, ga_error *error)
{
    enum { DEVICE_ORDINAL = 9 }; /* CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL */
    int gpu = -1;
    if (!admit_or_fail(error))
        return -1;
    const cudaError_t code = (cudaError_t)cuPointerGetAttribute(&gpu, DEVICE_ORDINAL, address);
    threads_inside--;
    return code != cudaErrorInvalidValue && ga_check(code, "cuPointerGetAttribute", error) ? gpu
                                                                                           : -1;
}

bool ga_wait_for_other_context(int gpu, const void *address, ga_stream stream, ga_error *error)
{
    enum { CONTEXT = 1 }; /* CU_POINTER_ATTRIBUTE_CONTEXT */
    const bool caller_is_on_gpu = ga_gpu_current() == gpu;
    bool waits = false;
    GA_DEVICE_GUARD (gpu, error) {
        void *context = NULL;
        GA_CUDA(error, cuPointerGetAttribute, &context, CONTEXT, address);
        /* Memory from a pool has no context, so a default stream means the caller's. */
        if (!context && caller_is_on_gpu)
            context = guard.callers_context;
        waits = context && context != primary_contexts[gpu] &&
                !ga_stream_is_capturing(gpu, stream, error);
        if (waits) {
            GA_CUDA(error, cuCtxSetCurrent, context);
            GA_CUDA(error, cuStreamSynchronize, stream);
            guard.switched = true;
        }
    }
    return waits;
}

int ga_exchange_capture_mode(int mode)
{
    ga_error ignored; /* this fails only where the next guard will, which reports it */
    if (admit_or_fail(ga_error_init(&ignored))) {
        GA_CUDA(&ignored, cuThreadExchangeStreamCaptureMode, &mode);
        threads_inside--;
    }
    return mode;
}

/* A reset destroys our streams and unpins our memory, and using either would then crash. */
static cudaError_t check_same_context(int gpu)
{
    static _Atomic unsigned long long first_ids[GA_MAX_GPUS]; /* each plus 1, so 0 is "none yet" */
    unsigned long long id = 0, first = 0;
    const cudaError_t code = (cudaError_t)cuCtxGetId(NULL, &id);
    if (code != cudaSuccess || first_ids[gpu] == id + 1)
        return code;
    const bool is_first = atomic_compare_exchange_strong(&first_ids[gpu], &first, id + 1);
    return is_first || first == id + 1 ? cudaSuccess : cudaErrorContextIsDestroyed;
}

static bool make_current(int gpu, bool relaxes_capture, ga_guard *guard, ga_error *error)
{
    void *primary = primary_contexts[gpu];
    if (!GA_CUDA(error, cuCtxGetCurrent, &guard->callers_context))
        return false;
    guard->switched = !primary || guard->callers_context != primary;
    if (relaxes_capture || guard->switched)
        GA_CUDA(error, cuThreadExchangeStreamCaptureMode, &guard->callers_capture_mode);
    if (guard->switched)
        GA_CUDA(error, cudaSetDevice, gpu);
    if (!primary && GA_CUDA(error, cuCtxGetCurrent, &primary))
        primary_contexts[gpu] = primary;
    return ga_ok(error) && ga_check(check_same_context(gpu), "cuCtxGetId", error);
}

/* This ignores an earlier failure, so that what was allocated before it can still be freed. */
ga_guard ga_guard_begin(int gpu, bool relaxes_capture, ga_error *error)
{
    ga_guard guard = {.callers_capture_mode = GA_RELAXED_CAPTURE};
    if (!admit_or_fail(error))
        return guard;
    ga_error own;
    ga_error_init(&own);
    guard.active = make_current(gpu, relaxes_capture, &guard, &own);
    if (!guard.active) {
        if (ga_ok(error))
            *error = own;
        ga_guard_end(&guard, error);
    }
    return guard;
}

void ga_guard_end(ga_guard *guard, ga_error *error)
{
    if (guard->switched)
        GA_CUDA_ALWAYS(error, cuCtxSetCurrent, guard->callers_context);
    if (guard->callers_capture_mode != GA_RELAXED_CAPTURE)
        GA_CUDA_ALWAYS(error, cuThreadExchangeStreamCaptureMode, &guard->callers_capture_mode);
    guard->active = false;
    threads_inside--;
}

void ga_gpu_close(void)
{
    closed = true;
    while (!inherited && threads_inside > 0)
        ga_nap();
}

/* If CUDA failed to start, the child is without a GPU for the same reason as its parent. */
static void after_fork_in_child(void)
{
    inherited = starting && !(started && start_code != cudaSuccess);
}

__attribute__((constructor)) static void handle_forks(void)
{
    pthread_atfork(NULL, NULL, after_fork_in_child);
}
