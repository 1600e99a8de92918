/* The calls that nvcc writes into a program, to register its device code before main.
 *
 * Each source file registers a fat binary, which holds its PTX. gpuadd loads that as a module. The
 * file then registers each of the module's kernels and variables, under the address by which the
 * host code refers to it. */
#include "modules.h"

#include <stdlib.h>

#include "channel.h"
#include "memory.h"

// NOLINTBEGIN(bugprone-reserved-identifier): nvcc chooses these names

typedef struct {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t entries_size;
} fatbin_header;

typedef struct {
    uint32_t magic, version;
    const fatbin_header *fatbin;
} fatbin_wrapper;

/* Returns the module's handle, which is the wrapper's own address. */
void **__cudaRegisterFatBinary(fatbin_wrapper *wrapper)
{
    const fatbin_header *fatbin = wrapper->fatbin;
    ASK("load_module",
        {POINTER(wrapper), BYTES(fatbin, fatbin->header_size + fatbin->entries_size)});
    return (void **)wrapper;
}

/* The kernels form a list. It keeps their parameters, so that a launch takes only one request. */
typedef struct registered_kernel {
    const void *stub;
    gpuadd_parameters parameters;
    const struct registered_kernel *next;
} registered_kernel;

static const registered_kernel *registered_kernels;

void __cudaRegisterFunction(void **module, const char *stub, char *unused, const char *symbol)
{
    const gpuadd_reply reply =
        ASK("register_kernel", {POINTER(module), POINTER(stub), TEXT(symbol)});
    registered_kernel *kernel = malloc(sizeof *kernel);
    if (!kernel)
        gpuadd_fail("register a kernel");
    const gpuadd_parameters parameters = {reply.values[0], reply.values[1], reply.data};
    *kernel = (registered_kernel){stub, parameters, registered_kernels};
    registered_kernels = kernel;
}

gpuadd_parameters gpuadd_find_parameters(const void *stub)
{
    for (const registered_kernel *kernel = registered_kernels; kernel; kernel = kernel->next)
        if (kernel->stub == stub)
            return kernel->parameters;
    return (gpuadd_parameters){0};
}

void __cudaRegisterVar(void **module, char *variable, char *unused, const char *symbol,
                       int is_extern, size_t bytes)
{
    ASK("register_variable",
        {POINTER(module), POINTER(variable), TEXT(symbol), SIZE(bytes), TEXT("device")});
}

/* The host reaches a __managed__ variable through a pointer, which is set here. */
void __cudaRegisterManagedVar(void **module, void **pointer, char *unused, const char *symbol,
                              int is_extern, size_t bytes)
{
    gpuadd_allocate(
        REQUEST(__func__, "register_variable",
                {POINTER(module), POINTER(NULL), TEXT(symbol), SIZE(bytes), TEXT("managed")}),
        pointer, bytes);
}

/* A module is ready once it is registered, and stays to the end, so these have nothing to do. */

void __cudaRegisterFatBinaryEnd(void **module) {}

void __cudaUnregisterFatBinary(void **module) {}

char __cudaInitModule(void **module)
{
    return 1;
}

// NOLINTEND(bugprone-reserved-identifier)
