/* The stand-in's streams and events. Work runs as late as CUDA allows, when it is waited for, or
 * earlier by the luck of STANDIN_SEED. So a missing wait gives wrong bytes. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "standin.h"

enum { MAX_STREAMS = 1024, OTHER_CONTEXTS_STREAM = 8, LEGACY_STREAMS };

struct CUstream_st {
    pthread_mutex_t lock;
    int gpu;
    bool is_blocking;
    standin_work *queue;
    int64_t issued, done;
};

/* For each stream, how much of its work the event stands for. */
struct CUevent_st {
    int64_t work[MAX_STREAMS];
    bool is_timed, is_captured;
    int64_t recorded_ns;
};

static struct CUstream_st streams[MAX_STREAMS]; /* the first are the GPUs' legacy streams */
static atomic_int stream_count = LEGACY_STREAMS;
static uint64_t seed;

__attribute__((constructor)) static void set_up(void)
{
    const char *setting = getenv("STANDIN_SEED");
    seed = setting ? strtoull(setting, NULL, 10) : 0;
    for (int i = 0; i < MAX_STREAMS; i++) {
        pthread_mutex_init(&streams[i].lock, NULL);
        streams[i].gpu = i % OTHER_CONTEXTS_STREAM;
    }
}

uint64_t standin_luck(uint64_t choices)
{
    static _Thread_local uint64_t state;
    state = state * 6364136223846793005U + 2 * seed + 1442695040888963407U;
    return (state >> 32) % choices;
}

static void drain(cudaStream_t stream, int64_t until, bool lost)
{
    pthread_mutex_lock(&stream->lock);
    while (stream->queue && stream->done < until) {
        standin_work *first = stream->queue;
        if (first->leader) {
            const standin_work wait = *first;
            const int64_t done = stream->done;
            pthread_mutex_unlock(&stream->lock); /* two locks at once could deadlock */
            drain(wait.leader, wait.until, lost);
            pthread_mutex_lock(&stream->lock);
            if (stream->done != done)
                continue;
        } else if (!lost || first->frees) {
            first->run(first, stream->gpu);
        }
        if (!first->leader && !first->frees)
            atomic_fetch_sub_explicit(&standin.queued, 1, memory_order_relaxed);
        stream->queue = first->next;
        stream->done++;
        free(first);
    }
    pthread_mutex_unlock(&stream->lock);
}

static cudaStream_t resolve(cudaStream_t stream)
{
    standin_note_use(stream);
    if (!stream || stream == cudaStreamLegacy || stream == cudaStreamPerThread)
        return &streams[standin_in_other_context() ? OTHER_CONTEXTS_STREAM : standin_current_gpu()];
    REQUIRE(stream->gpu == standin_current_gpu());
    return stream;
}

/* How much of the stream's work so far must run before none is pending; 0 if none is. */
static int64_t pending_until(cudaStream_t stream)
{
    pthread_mutex_lock(&stream->lock);
    const int64_t until = stream->queue ? stream->issued : 0;
    pthread_mutex_unlock(&stream->lock);
    return until;
}

void standin_queue(cudaStream_t stream, standin_work *work)
{
    if (standin_captures(stream, work))
        return;
    stream = resolve(stream);
    const bool frees = work->frees;
    if (!work->leader && !frees)
        atomic_fetch_add_explicit(&standin.queued, 1, memory_order_relaxed);
    pthread_mutex_lock(&stream->lock);
    const bool was_idle = !stream->queue;
    standin_work **end = &stream->queue;
    while (*end)
        end = &(*end)->next;
    *end = work;
    const int64_t issued = ++stream->issued;
    pthread_mutex_unlock(&stream->lock);

    /* What shows a missing wait before a free is to free early. */
    if (frees && was_idle)
        drain(stream, issued, false);
    if (!standin.is_slow && standin_luck(4) == 0)
        drain(&streams[standin_luck(stream_count)], INT64_MAX, false);
}

void standin_drain_legacy_stream(void)
{
    drain(resolve(cudaStreamPerThread), INT64_MAX, false);
}

void standin_drain_every_stream(void)
{
    for (int i = 0; i < stream_count; i++)
        drain(&streams[i], INT64_MAX, false);
}

bool standin_is_blocking(cudaStream_t stream)
{
    return stream->is_blocking;
}

void standin_abandon_legacy_streams(void)
{
    for (int i = 0; i < LEGACY_STREAMS; i++)
        drain(&streams[i], INT64_MAX, true);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned flags)
{
    RETURN_IF_FAILS(standin_call_in_context);
    const int index = stream_count++;
    REQUIRE(index < MAX_STREAMS);
    pthread_mutex_lock(&streams[index].lock);
    streams[index].gpu = standin_current_gpu();
    streams[index].is_blocking = flags != cudaStreamNonBlocking;
    pthread_mutex_unlock(&streams[index].lock);
    *pStream = &streams[index];
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    const cudaError_t code = standin_call_in_context(__func__);
    standin_note_unsafe_call();
    if (standin_is_capturing(stream))
        standin_spoil_capture();
    drain(resolve(stream), INT64_MAX, code != cudaSuccess);
    return code;
}

int cuStreamSynchronize(cudaStream_t stream)
{
    return cudaStreamSynchronize(stream);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    RETURN_IF_FAILS(standin_call_in_context);
    *event = calloc(1, sizeof **event);
    REQUIRE(*event && (flags == cudaEventDisableTiming || flags == cudaEventDefault));
    (*event)->is_timed = flags == cudaEventDefault;
    standin.events++;
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    free(event);
    standin.events--;
    return standin_call_in_context(__func__);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    RETURN_IF_FAILS(standin_call_in_context);
    event->is_captured = standin_is_capturing(stream);
    if (event->is_timed) {
        drain(resolve(stream), INT64_MAX, false);
        event->recorded_ns = clock_ns();
    }
    event->work[resolve(stream) - streams] = pending_until(resolve(stream));
    return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end)
{
    RETURN_IF_FAILS(standin_call_in_context);
    REQUIRE(start->is_timed && end->is_timed);
    *ms = (float)(end->recorded_ns - start->recorded_ns) / 1e6F;
    return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    RETURN_IF_FAILS(standin_call_in_context);
    standin_note_use(stream);
    if (event->is_captured != standin_is_capturing(stream))
        standin_spoil_capture();
    for (int i = 0; i < stream_count; i++) {
        if (event->work[i] == 0)
            continue;
        standin_work *wait = malloc(sizeof *wait);
        REQUIRE(wait && flags == 0);
        *wait = (standin_work){.leader = &streams[i], .until = event->work[i]};
        standin_queue(stream, wait);
    }
    return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    const cudaError_t code = standin_call_in_context(__func__);
    for (int i = 0; i < stream_count; i++)
        drain(&streams[i], event->work[i], code != cudaSuccess);
    return code;
}

cudaError_t cudaEventQuery(cudaEvent_t event)
{
    const cudaError_t code = standin_call_in_context(__func__);
    bool pending = false;
    standin_note_unsafe_call();
    for (int i = 0; i < stream_count; i++) {
        if (code != cudaSuccess)
            drain(&streams[i], event->work[i], true);
        pthread_mutex_lock(&streams[i].lock);
        pending |= streams[i].done < event->work[i];
        pthread_mutex_unlock(&streams[i].lock);
    }
    return pending ? cudaErrorNotReady : code;
}

cudaError_t cudaDeviceSynchronize(void)
{
    RETURN_IF_FAILS(standin_call_in_context);
    standin.device_waits++;
    standin_spoil_capture();
    standin_drain_every_stream();
    return cudaSuccess;
}
