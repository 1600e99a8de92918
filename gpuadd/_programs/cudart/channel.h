/* How a program's CUDA calls reach gpuadd's process, which holds the simulated GPU.
 *
 * A request is one line: the call, a method of runtime.py, its arguments, and the call stack.
 *
 *     cudaMalloc allocate device 4000 0x7ffd5e2c | 0x1a2b 0x1403
 *
 * The folder is compiled with each program, since CUDA's structs differ among its versions. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdint.h>

typedef struct {
    uint64_t error, values[5];
    uint64_t output_bytes; /* of kernels' printf, which follow the reply */
    char text[1024];
} gpuadd_reply;

/* Waits for the reply. Its error becomes the thread's last error. */
gpuadd_reply gpuadd_ask(const char *call, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#define ASK(...) gpuadd_ask(__func__, __VA_ARGS__)

/* The rest of a call that gives nothing but its error. */
#define FORWARD(...) return (cudaError_t)ASK(__VA_ARGS__).error

/* The rest of a call that also gives one number. */
#define FORWARD_INTO(result, ...)                                                                  \
    const gpuadd_reply reply = ASK(__VA_ARGS__);                                                   \
    if (!reply.error && (result))                                                                  \
        *(result) = (__typeof__(*(result)))reply.values[0]; /* NOLINT(performance-*) */            \
    return (cudaError_t)reply.error

/* Ends the program, when the runtime itself cannot go on. */
_Noreturn void gpuadd_fail(const char *what);
