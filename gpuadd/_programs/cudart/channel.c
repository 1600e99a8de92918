/* Sends requests and receives replies, and keeps each thread's last error. */
#include "channel.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "clocks.h"
#include "process.h"
#include "timers.h"

/* A request is this header and then its fields: the function's name, the handler's name, and the
 * arguments. Each field is a field_header, and then its bytes if it has any. */
typedef struct {
    uint64_t fields_size, stream, thread, caller, time, has_read_clock;
    gpuadd_stack stack;
} request_header;

typedef struct {
    uint64_t type, number;
} field_header;

/* A reply is this header, the handler's bytes, and then what kernels have printed. Its `time` is
 * when the call returns, on the timeline of clocks.c. */
typedef struct {
    uint64_t error, time, values[5], data_size, output_size;
} reply_header;

static pthread_mutex_t channel_lock = PTHREAD_MUTEX_INITIALIZER;
static FILE *requests, *replies;
static _Thread_local cudaError_t last_error;

/* With nvcc's --default-stream per-thread, this library is compiled with that macro too. CUDA's
 * header then gives its functions the names that the program calls, such as cudaMemcpy_ptds. */
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define DEFAULT_STREAM cudaStreamPerThread
#else
#define DEFAULT_STREAM cudaStreamLegacy
#endif

_Noreturn void gpuadd_fail(const char *what)
{
    fprintf(stderr, "gpuadd's runtime could not %s: %m\n", what);
    _exit(EXIT_FAILURE);
}

static void open_channel(void)
{
    requests = fdopen(gpuadd_descriptor("GPUADD_CHANNEL"), "w");
    replies = fdopen(gpuadd_descriptor("GPUADD_CHANNEL"), "r");
    if (!requests || !replies)
        gpuadd_fail("open its channel");
}

static void send_bytes(const void *data, size_t size)
{
    if (size && fwrite(data, size, 1, requests) != 1)
        gpuadd_fail("send a request");
}

static size_t count_bytes(const gpuadd_argument *field)
{
    return field->bytes ? field->number : 0;
}

static void send_request(const gpuadd_request *request)
{
    /* The field after the last is left as GPUADD_NONE. */
    gpuadd_argument fields[2 + GPUADD_MAX_ARGUMENTS + 1] = {TEXT(request->function),
                                                            TEXT(request->handler)};
    memcpy(fields + 2, request->arguments, sizeof request->arguments);

    static uint64_t thread_count;
    static _Thread_local uint64_t thread;
    if (!thread)
        thread = ++thread_count;
    request_header header = {
        .stream = (uintptr_t)(request->stream ? request->stream : DEFAULT_STREAM),
        .thread = thread,
        .caller = request->caller ? gpuadd_offset_in_executable(request->caller) : 0,
        .time = gpuadd_now(),
        .has_read_clock = gpuadd_has_read_clock(),
        .stack = gpuadd_take_stack(),
    };
    for (const gpuadd_argument *field = fields; field->type; field++)
        header.fields_size += sizeof(field_header) + count_bytes(field);
    send_bytes(&header, sizeof header);
    for (const gpuadd_argument *field = fields; field->type; field++) {
        send_bytes(&(field_header){field->type, field->number}, sizeof(field_header));
        send_bytes(field->bytes, count_bytes(field));
    }
    if (fflush(requests) == EOF)
        gpuadd_fail("send a request");
}

/* Reads that many bytes of a reply into new memory, and returns it. A size of 0 gives NULL. */
static void *receive_bytes(size_t size)
{
    if (!size)
        return NULL;
    void *data = malloc(size);
    if (!data || fread(data, size, 1, replies) != 1)
        gpuadd_fail("receive a reply");
    return data;
}

/* Processes that the program forks share the channel, so each locks it until it has its reply. */
static void lock_among_processes(int command)
{
    while (lockf(gpuadd_descriptor("GPUADD_MEMORY_FILE"), command, 0) && errno == EINTR)
        continue;
}

gpuadd_reply gpuadd_ask(const gpuadd_request *request)
{
    const int programs_errno = errno;
    gpuadd_stop_clocks();
    pthread_mutex_lock(&channel_lock);
    if (!requests)
        open_channel();
    lock_among_processes(F_LOCK);
    send_request(request);
    reply_header header;
    if (fread(&header, sizeof header, 1, replies) != 1)
        gpuadd_fail("receive a reply");
    gpuadd_reply reply = {(cudaError_t)header.error, .data = receive_bytes(header.data_size)};
    memcpy(reply.values, header.values, sizeof reply.values);
    char *output = receive_bytes(header.output_size);
    lock_among_processes(F_ULOCK);
    gpuadd_advance_clocks((int64_t)header.time);
    pthread_mutex_unlock(&channel_lock);

    /* The output is printed last. gpuadd does not read the program's stdout while it sends, and
     * another thread may send a request from inside printf, where it holds stdout's lock. */
    if (output)
        fwrite(output, header.output_size, 1, stdout);
    free(output);
    if (reply.error && reply.error != cudaErrorNotReady)
        last_error = reply.error;
    if (*request->function)
        gpuadd_note_call();
    gpuadd_start_clocks();
    errno = programs_errno;
    return reply;
}

/* gpuadd is told when the program sees an error, since it warns of errors that go unchecked. */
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
