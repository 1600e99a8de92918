/* The calls that launch a kernel.
 *
 * nvcc turns add<<<grid, block>>>(a, b) into __cudaPushCallConfiguration(grid, block) and a call of
 * a host function, the kernel's stub. The stub pops that configuration, and launches with an array
 * of pointers to the arguments. A kernel is known by the address of its stub. */
#include "channel.h"
#include "modules.h"
#include "timers.h"

// NOLINTBEGIN(bugprone-reserved-identifier): nvcc chooses these names

typedef struct {
    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
    const void *caller;
} launch_configuration;

/* The configurations form a stack, since a launch's argument may call a function that launches. */
enum { NESTED_LAUNCHES = 16 };
static _Thread_local launch_configuration configurations[NESTED_LAUNCHES];
static _Thread_local unsigned configuration_count;

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                     cudaStream_t stream)
{
    configurations[configuration_count++ % NESTED_LAUNCHES] =
        (launch_configuration){grid, block, shared_bytes, stream, __builtin_return_address(0)};
    return 0;
}

/* The address of the <<<...>>> that is being launched. The call stack would give the wrong line,
 * because its innermost frame is the stub, which has the line of the kernel's definition. */
static _Thread_local const void *launch_caller;

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes, void *stream)
{
    const launch_configuration popped = configurations[--configuration_count % NESTED_LAUNCHES];
    *grid = popped.grid;
    *block = popped.block;
    *shared_bytes = popped.shared_bytes;
    *(cudaStream_t *)stream = popped.stream;
    launch_caller = popped.caller;
    return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                             size_t sharedMem, cudaStream_t stream)
{
    const gpuadd_parameters parameters = gpuadd_find_parameters(func);
    char packed[parameters.total_size + 1]; /* CUDA allows at most 32 KiB of parameters */
    for (size_t i = 0, offset = 0; i < parameters.count; offset += parameters.sizes[i++])
        memcpy(packed + offset, args[i], parameters.sizes[i]);

    const void *caller = launch_caller;
    launch_caller = NULL;
    gpuadd_note_launch();
    return ASK_AS(caller ? "launch" : __func__, "launch",
                  {POINTER(func), DIM3(gridDim), DIM3(blockDim), SIZE(sharedMem),
                   BYTES(packed, parameters.total_size)},
                  .stream = stream, .caller = caller)
        .error;
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *func, void **args)
{
    return cudaLaunchKernel(func, config->gridDim, config->blockDim, args, config->dynamicSmemBytes,
                            config->stream);
}

/* CUDA 13's stubs launch by a handle. Here the handle is the stub's own address. */
#if CUDART_VERSION >= 13000
cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *function)
{
    *kernel = (cudaKernel_t)function;
    return cudaSuccess;
}

cudaError_t __CUDART_API_PTSZ(__cudaLaunchKernel)(cudaKernel_t kernel, dim3 grid, dim3 block,
                                                  void **arguments, size_t shared_bytes,
                                                  cudaStream_t stream)
{
    return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}
#endif

// NOLINTEND(bugprone-reserved-identifier)
