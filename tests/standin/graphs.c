/* The stand-in's capture of CUDA graphs, with the rules that were seen to spoil one on an H200. */
#include <stdatomic.h>
#include <stdlib.h>

#include "standin.h"

struct CUgraph_st {
    standin_work *first, **end;
};

static _Atomic(cudaStream_t) capturing;
static atomic_bool spoiled;
static cudaGraph_t growing;
static _Thread_local int thread_mode = cudaStreamCaptureModeGlobal;

bool standin_is_capturing(cudaStream_t stream)
{
    /* Relaxed, so as not to order threads and hide their races from the sanitizer. */
    return stream && stream == atomic_load_explicit(&capturing, memory_order_relaxed);
}

void standin_spoil_capture(void)
{
    atomic_store_explicit(&spoiled, true, memory_order_relaxed);
}

static bool conflicts(cudaStream_t stream)
{
    cudaStream_t other = atomic_load_explicit(&capturing, memory_order_relaxed);
    return (!stream || stream == cudaStreamLegacy) && other && standin_is_blocking(other);
}

void standin_note_use(cudaStream_t stream)
{
    if (conflicts(stream))
        standin_spoil_capture();
}

void standin_note_unsafe_call(void)
{
    if (thread_mode != cudaStreamCaptureModeRelaxed)
        standin_spoil_capture();
}

bool standin_captures(cudaStream_t stream, standin_work *work)
{
    if (!standin_is_capturing(stream))
        return false;
    *growing->end = work;
    growing->end = &work->next;
    return true;
}

int cuThreadExchangeStreamCaptureMode(int *mode)
{
    const int before = thread_mode;
    thread_mode = *mode;
    *mode = before;
    return 0;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *pCaptureStatus)
{
    RETURN_IF_FAILS(standin_call_in_context);
    *pCaptureStatus =
        standin_is_capturing(stream) ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
    return conflicts(stream) ? cudaErrorStreamCaptureImplicit : cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode)
{
    REQUIRE(!capturing && mode == cudaStreamCaptureModeGlobal);
    growing = calloc(1, sizeof *growing);
    REQUIRE(growing != NULL);
    growing->end = &growing->first;
    spoiled = false;
    capturing = stream;
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *pGraph)
{
    REQUIRE(standin_is_capturing(stream) && thread_mode == cudaStreamCaptureModeGlobal);
    capturing = NULL;
    *pGraph = growing;
    return spoiled ? cudaErrorStreamCaptureInvalidated : cudaSuccess;
}

/* It runs at once, after all else. What the graph allocated stays until the graph is destroyed. */
void standin_replay(cudaGraph_t graph)
{
    standin_drain_every_stream();
    for (standin_work *work = graph->first; work; work = work->next)
        if (!work->frees)
            work->run(work, standin_current_gpu());
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph)
{
    for (standin_work *work = graph->first, *next = NULL; work; work = next) {
        next = work->next;
        if (work->frees)
            work->run(work, standin_current_gpu());
        free(work);
    }
    free(graph);
    return cudaSuccess;
}
