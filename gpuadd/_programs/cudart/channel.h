/* The channel that carries a program's CUDA calls to gpuadd's process, where the simulated GPU is.
 *
 * This folder is the source of a stand-in for libcudart.so. Each of its functions sends a request
 * that names a handler in ../runtime.py, and waits for the reply:
 *
 *     FORWARD("record_event", {POINTER(event)}, .stream = stream);
 *
 * The library is compiled for the toolkit that builds the program, because CUDA's structs and some
 * of its signatures differ among versions. ../channel.py is the other end. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdint.h>
#include <string.h>

/* One argument of a handler. It is `number` itself, or if `bytes` is set, that many bytes. */
typedef struct {
    enum { GPUADD_NONE, GPUADD_INT, GPUADD_SIZE, GPUADD_DIM3, GPUADD_TEXT, GPUADD_BYTES } type;
    uint64_t number;
    const void *bytes;
} gpuadd_argument;

#define INT(value) {GPUADD_INT, (int64_t)(value)}
#define SIZE(value) {GPUADD_SIZE, value}
#define POINTER(value) {GPUADD_SIZE, (uintptr_t)(value)}
#define DIM3(value) {GPUADD_DIM3, sizeof(dim3), &(value)}
#define TEXT(string) {GPUADD_TEXT, strlen(string), string}
#define BYTES(bytes, size) {GPUADD_BYTES, size, bytes}

enum { GPUADD_MAX_ARGUMENTS = 9 };

typedef struct {
    const char *function; /* the name that the program called, which findings use */
    const char *handler;
    gpuadd_argument arguments[GPUADD_MAX_ARGUMENTS];
    cudaStream_t stream; /* the default stream, if it is left out */
    const void *caller;  /* the address of the call, if the call stack does not show it */
} gpuadd_request;

typedef struct {
    cudaError_t error;
    uint64_t values[5]; /* the handler's numbers, padded with zeros */
    void *data;         /* any bytes that the handler returns, which the caller then owns */
} gpuadd_reply;

/* Sends a request and waits for its reply. An error also becomes the thread's last error,
 * unless it only says that some work is not ready. */
gpuadd_reply gpuadd_ask(const gpuadd_request *request);

#define REQUEST(function, ...) (&(gpuadd_request){function, __VA_ARGS__})
#define ASK_AS(function, ...) gpuadd_ask(REQUEST(function, __VA_ARGS__))
#define ASK(...) ASK_AS(__func__, __VA_ARGS__)

/* The whole body of a function that only returns the request's error. */
#define FORWARD(...) return ASK(__VA_ARGS__).error

/* The whole body of a function that also stores the reply's first value in *result. */
#define FORWARD_INTO(result, ...)                                                                  \
    const gpuadd_reply reply = ASK(__VA_ARGS__);                                                   \
    if (!reply.error && (result))                                                                  \
        *(result) = (__typeof__(*(result)))reply.values[0]; /* NOLINT(performance-*) */            \
    return reply.error

static inline void *gpuadd_pointer(uint64_t address)
{
    return (void *)address; // NOLINT(performance-no-int-to-ptr): gpuadd chooses the addresses
}

/* Ends the program with a message, when the library itself cannot go on. */
_Noreturn void gpuadd_fail(const char *what);
