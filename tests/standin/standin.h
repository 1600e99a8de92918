/* A stand-in for cudart, which runs gpuadd's real pipeline and kernels on the host. It aborts
 * where real CUDA would corrupt memory or crash. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "device.h"

/* What tests set and see; control.py has the same fields. */
typedef struct {
    _Atomic int64_t calls_until_failure; /* the call that takes this from 1 to 0 fails */
    _Atomic int64_t failure;             /* with this code */
    _Atomic int64_t sticky_failure;      /* if set, every call that needs a context fails with it */
    _Atomic int64_t resets;              /* each gives the contexts new identities */
    _Atomic int64_t device_limit, pinned_limit;
    _Atomic int64_t device_bytes, pinned_bytes, queued;
    _Atomic int64_t launches, gpu, grid[3], block[3]; /* a count, then the latest launch */
    _Atomic int64_t is_dependent;                     /* and whether that was a dependent one */
    _Atomic int64_t contexts;                         /* a bit for each GPU that has one */
    _Atomic int64_t is_slow;                          /* if set, nothing runs until waited for */
    _Atomic int64_t events, device_waits;
    _Atomic int64_t mallocs, malloc_bytes; /* what cudaMalloc was asked for, in all */
    const char *_Atomic failed_call;
    const char *_Atomic kernel; /* of the latest launch */
} standin_state;

extern standin_state standin;

#define REQUIRE(condition) ((condition) ? (void)0 : standin_abort(#condition))
_Noreturn void standin_abort(const char *condition);

/* Every call starts with one of these. They give the code that it must fail with, if any. */
cudaError_t standin_call(const char *name);
cudaError_t standin_call_in_context(const char *name);

#define RETURN_IF_FAILS(call)                                                                      \
    do {                                                                                           \
        const cudaError_t code = call(__func__);                                                   \
        if (code != cudaSuccess)                                                                   \
            return code;                                                                           \
    } while (0)

int standin_current_gpu(void);

/* Whether a kernel on that GPU can use those bytes. */
bool standin_reaches(int gpu, const char *start, int64_t bytes);

/* The host's address for a pointer that a kernel was given, which must be a device pointer. */
void *standin_from_device_pointer(const void *pointer);

uint64_t standin_luck(uint64_t choices);

/* The first member of a piece of work from malloc, which its stream frees. */
typedef struct standin_work {
    struct standin_work *next;
    void (*run)(struct standin_work *work, int gpu);
    bool frees;
    cudaStream_t leader; /* instead of running, it waits for that stream's work up to `until` */
    int64_t until;
} standin_work;

void standin_queue(cudaStream_t stream, standin_work *work);

/* graphs.c. One stream at a time may be capturing. */
bool standin_is_capturing(cudaStream_t stream);
/* Takes the work if that stream is capturing. */
bool standin_captures(cudaStream_t stream, standin_work *work);
/* These spoil a capture where CUDA would: any capture, one on a blocking stream if the stream is
 * the legacy one, and any capture unless this thread's mode is relaxed. */
void standin_spoil_capture(void);
void standin_note_use(cudaStream_t stream);
void standin_note_unsafe_call(void);

bool standin_is_blocking(cudaStream_t stream);
/* Whether the current context is the one from cuCtxCreate, which is GPU 0's second. */
bool standin_in_other_context(void);

int cuThreadExchangeStreamCaptureMode(int *mode);
int cuStreamSynchronize(cudaStream_t stream);
int cuPointerGetAttribute(void *value, int attribute, const void *address);

/* A process may exit with sums of device arrays still queued. */
void standin_abandon_legacy_streams(void);

/* Runs what is queued on the current GPU's legacy stream. */
void standin_drain_legacy_stream(void);
void standin_drain_every_stream(void);
