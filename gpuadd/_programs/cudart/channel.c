/* Sends requests, and keeps each thread's last error. */
#include "channel.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "stack.h"

static pthread_mutex_t channel_lock = PTHREAD_MUTEX_INITIALIZER;
static FILE *requests, *replies;
static _Thread_local cudaError_t last_error;

_Noreturn void gpuadd_fail(const char *what)
{
    fprintf(stderr, "gpuadd's runtime could not %s: %m\n", what);
    _exit(EXIT_FAILURE);
}

static void send_request(const char *call, const char *format, va_list arguments)
{
    if (!requests) {
        requests = fdopen(gpuadd_descriptor("GPUADD_CHANNEL"), "w");
        replies = fdopen(gpuadd_descriptor("GPUADD_CHANNEL"), "r");
    }
    if (!requests || !replies)
        gpuadd_fail("open its channel");
    fprintf(requests, "%s ", call);
    vfprintf(requests, format, arguments);
    fputs(" |", requests);
    const gpuadd_stack stack = gpuadd_take_stack();
    for (uint64_t i = 0; i < stack.depth; i++)
        fprintf(requests, " %#lx", stack.addresses[i]);
    if (fputc('\n', requests) == EOF || fflush(requests) == EOF)
        gpuadd_fail("send a request");
}

/* It is read whole before any is printed, since gpuadd takes no output while it sends. */
static void print_kernels_output(size_t bytes)
{
    char *output = malloc(bytes);
    if (!output || fread(output, bytes, 1, replies) != 1)
        gpuadd_fail("receive a kernel's output");
    fwrite(output, bytes, 1, stdout);
    free(output);
}

gpuadd_reply gpuadd_ask(const char *call, const char *format, ...)
{
    gpuadd_reply reply;
    va_list arguments;
    va_start(arguments, format);
    pthread_mutex_lock(&channel_lock);
    send_request(call, format, arguments);
    if (fread(&reply, sizeof reply, 1, replies) != 1)
        gpuadd_fail("receive a reply");
    if (reply.output_bytes)
        print_kernels_output(reply.output_bytes);
    pthread_mutex_unlock(&channel_lock);
    va_end(arguments);
    if (reply.error)
        last_error = (cudaError_t)reply.error;
    return reply;
}

cudaError_t cudaPeekAtLastError(void)
{
    if (last_error)
        ASK("note_check");
    return last_error;
}

cudaError_t cudaGetLastError(void)
{
    const cudaError_t error = cudaPeekAtLastError();
    last_error = cudaSuccess;
    return error;
}
