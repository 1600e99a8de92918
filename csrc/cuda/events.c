/* CUDA events: to order one stream after another, to see how far one has come, and to time it. */
#include "cuda/internal.h"

void ga_queue_wait(cudaStream_t waiting, cudaStream_t other, ga_error *error)
{
    cudaEvent_t event = NULL;
    if (!GA_CUDA(error, cudaEventCreateWithFlags, &event, cudaEventDisableTiming))
        return;
    if (other)
        GA_CUDA(error, cudaEventRecord, event, other);
    else
        ga_record_context(event, error);
    GA_CUDA(error, cudaStreamWaitEvent, waiting, event, 0);
    GA_CUDA_ALWAYS(error, cudaEventDestroy, event);
}

void ga_stream_wait_stream(int gpu, ga_stream waiting, ga_stream other, ga_error *error)
{
    if (waiting == other)
        return;
    GA_DEVICE_GUARD (gpu, error)
        ga_queue_wait(waiting, other, error);
}

void ga_stream_synchronize(int gpu, ga_stream stream, ga_error *error)
{
    GA_DEVICE_GUARD (gpu, error)
        GA_CUDA_ALWAYS(error, cudaStreamSynchronize, stream);
}

ga_event ga_event_record(int gpu, ga_stream stream, bool timed, ga_error *error)
{
    cudaEvent_t event = NULL;
    GA_DEVICE_GUARD (gpu, error) {
        GA_CUDA(error, cudaEventCreateWithFlags, &event,
                timed ? cudaEventDefault : cudaEventDisableTiming);
        GA_CUDA(error, cudaEventRecord, event, stream);
    }
    return event;
}

bool ga_event_finish(int gpu, ga_event event, bool waiting)
{
    ga_error ignored = {0}; /* a GPU that has failed runs nothing more, and its next use says so */
    bool done = true;
    if (!event)
        return true;
    GA_DEVICE_GUARD (gpu, &ignored) {
        done = (waiting ? cudaEventSynchronize : cudaEventQuery)(event) != cudaErrorNotReady;
        if (done)
            GA_CUDA(&ignored, cudaEventDestroy, event);
    }
    return done;
}

float ga_event_elapsed_ms(int gpu, ga_event start, ga_event stop, ga_error *error)
{
    float milliseconds = 0;
    GA_DEVICE_GUARD (gpu, error) {
        GA_CUDA(error, cudaEventSynchronize, stop);
        GA_CUDA(error, cudaEventElapsedTime, &milliseconds, start, stop);
    }
    return milliseconds;
}
