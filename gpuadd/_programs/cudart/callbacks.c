/* The calls that queue a host function in a stream.
 * It runs at once, like all work, and gpuadd is then told which bytes it has used. */
#include "callbacks.h"

#include <stdatomic.h>

#include "channel.h"

/* A run of bytes that a callback has read or written. */
typedef struct {
    uint64_t address, size, is_write;
} callback_run;

enum { MOST_RUNS = 256, RECENT_RUNS = 8 };

_Thread_local bool gpuadd_is_in_callback;
static _Thread_local callback_run runs[MOST_RUNS];
static _Thread_local size_t run_count;
static _Thread_local bool has_signalled, has_set_flag; /* by the running callback */
static atomic_ulong flags_set;

static void send_runs(void)
{
    ASK_AS("", "note_callback", {BYTES(runs, run_count * sizeof *runs)});
    run_count = 0;
}

void gpuadd_note_callbacks_access(uintptr_t address, size_t size, bool is_write)
{
    /* A loop over a few arrays only lengthens a run for each. */
    for (size_t i = run_count; i > 0 && i + RECENT_RUNS > run_count; i--) {
        callback_run *run = &runs[i - 1];
        if (run->is_write == is_write && address - run->address <= run->size) {
            if (address + size > run->address + run->size)
                run->size = address + size - run->address;
            return;
        }
    }
    if (run_count == MOST_RUNS)
        send_runs();
    runs[run_count++] = (callback_run){address, size, is_write};
}

void gpuadd_note_signal(void)
{
    if (gpuadd_is_in_callback && !has_signalled) {
        has_signalled = true;
        ASK_AS("", "note_flag");
        ASK_AS("", "await_flags");
    }
}

void gpuadd_note_flag_write(void)
{
    if (gpuadd_is_in_callback && !has_set_flag) {
        has_set_flag = true;
        ASK_AS("", "note_flag");
        flags_set++;
    }
}

void gpuadd_note_flag_read(void)
{
    static _Thread_local unsigned long flags_seen;
    if (flags_seen != flags_set && !gpuadd_is_in_callback) {
        flags_seen = flags_set;
        ASK_AS("", "await_flags");
    }
}

static cudaError_t start_callback(const char *function, cudaStream_t stream)
{
    const cudaError_t error = ASK_AS(function, "start_callback", .stream = stream).error;
    gpuadd_is_in_callback = !error;
    has_signalled = has_set_flag = false;
    return error;
}

static cudaError_t end_callback(void)
{
    gpuadd_is_in_callback = false;
    send_runs();
    return cudaSuccess;
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t fn, void *userData)
{
    const cudaError_t error = start_callback(__func__, stream);
    if (error)
        return error;
    fn(userData);
    return end_callback();
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback,
                                  void *userData, unsigned flags)
{
    const cudaError_t error = start_callback(__func__, stream);
    if (error)
        return error;
    callback(stream, cudaSuccess, userData);
    return end_callback();
}
