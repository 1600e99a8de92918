/* Launches, and the calls that nvcc writes into a program to register its kernels and variables.
 *
 * nvcc turns add<<<grid, block>>>(a, b) into __cudaPushCallConfiguration(grid, block) and a call of
 * a stub, which pops that configuration and launches with an array of pointers to the arguments. */
#include <stdio.h>
#include <stdlib.h>

#include "channel.h"
#include "memory.h"
#include "stack.h"

// NOLINTBEGIN(bugprone-reserved-identifier): nvcc chooses these names

typedef struct {
    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
    const void *caller;
} launch_configuration;

/* Working out one launch's arguments may take other launches. */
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

/* Where the <<<...>>> is. The stack does not show that, since the stub has the kernel's line. */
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

/* Gives a word for each argument: an x, and its bytes in hex. `sizes` is like "8 8 4". */
static char *spell_arguments(void **arguments, char *sizes)
{
    char *text;
    size_t length;
    FILE *file = open_memstream(&text, &length);
    for (; file && *sizes; arguments++) {
        const size_t size = strtoul(sizes, &sizes, 10);
        fputs(" x", file);
        for (size_t i = 0; i < size; i++)
            fprintf(file, "%02x", ((const unsigned char *)*arguments)[i]);
    }
    if (!file || fclose(file))
        gpuadd_fail("gather a launch's arguments");
    return text;
}

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                             size_t sharedMem, cudaStream_t stream)
{
    gpuadd_reply reply = ASK("measure_parameters %p", func);
    char *arguments = spell_arguments(args, reply.text);
    /* A request's stack starts after its first bar, so this puts the launch's own line on top. */
    reply =
        gpuadd_ask(launch_caller ? "launch" : __func__, "launch %p %u %u %u %u %u %u %zu%s | %lu",
                   func, gridDim.x, gridDim.y, gridDim.z, blockDim.x, blockDim.y, blockDim.z,
                   sharedMem, arguments, gpuadd_offset_in_executable(launch_caller));
    launch_caller = NULL;
    free(arguments);
    return (cudaError_t)reply.error;
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *func, void **args)
{
    return cudaLaunchKernel(func, config->gridDim, config->blockDim, args, config->dynamicSmemBytes,
                            config->stream);
}

/* CUDA 13's stubs launch by a handle, for which the function's own address serves. */
#if CUDART_VERSION >= 13000
cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *function)
{
    *kernel = (cudaKernel_t)function;
    return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments,
                               size_t shared_bytes, cudaStream_t stream)
{
    return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}
#endif

void __cudaRegisterFunction(void **module, const char *function, char *unused, const char *symbol)
{
    ASK("register_kernel %p :%s", (const void *)function, symbol);
}

void __cudaRegisterVar(void **module, char *variable, char *unused, const char *symbol,
                       int is_extern, size_t bytes)
{
    ASK("register_variable %p :%s %zu device", (void *)variable, symbol, bytes);
}

/* The host reaches a __managed__ variable through a pointer, which is set here. */
void __cudaRegisterManagedVar(void **module, void **pointer, char *unused, const char *symbol,
                              int is_extern, size_t bytes)
{
    const gpuadd_reply reply = ASK("register_variable 0 :%s %zu managed", symbol, bytes);
    *pointer = gpuadd_take_pointer(&reply);
}

/* gpuadd has read the PTX from nvcc's own file, so the copy in the executable is not needed. */

void **__cudaRegisterFatBinary(void *binary)
{
    return binary;
}

void __cudaRegisterFatBinaryEnd(void **module) {}

void __cudaUnregisterFatBinary(void **module) {}

char __cudaInitModule(void **module)
{
    return 1;
}

// NOLINTEND(bugprone-reserved-identifier)
