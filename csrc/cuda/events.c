/* Streams and events: to order one stream after another, to wait, and to time the GPU's work. */
#include <stdatomic.h>

#include "cuda/internal.h"

void ga_stream_wait_stream(int gpu, ga_stream waiting, ga_stream other, ga_error *error)
{
    if (waiting == other)
        return;
    GA_DEVICE_GUARD (gpu, error) {
        cudaEvent_t event = NULL;
        GA_CUDA(error, cudaEventCreateWithFlags, &event, cudaEventDisableTiming);
        GA_CUDA(error, cudaEventRecord, event, other);
        GA_CUDA(error, cudaStreamWaitEvent, waiting, event, 0);
        if (event)
            GA_CUDA_ALWAYS(error, cudaEventDestroy, event);
    }
}

void ga_stream_synchronize(int gpu, ga_stream stream, ga_error *error)
{
    GA_DEVICE_GUARD (gpu, error)
        GA_CUDA_ALWAYS(error, cudaStreamSynchronize, stream);
}

void ga_stream_synchronize_if_safe(int gpu, ga_stream stream, ga_error *error)
{
    if (!ga_stream_is_capturing(gpu, stream, &(ga_error){0}))
        ga_stream_synchronize(gpu, stream, error);
}

static void *_Atomic spare_bytes[GA_MAX_GPUS];

void ga_keep_spare_byte(int gpu)
{
    void *byte = NULL, *none = NULL;
    if (!spare_bytes[gpu] && cudaMalloc(&byte, 1) == cudaSuccess &&
        !atomic_compare_exchange_strong(&spare_bytes[gpu], &none, byte))
        GA_CUDA(&(ga_error){0}, cudaFree, byte);
}

/* cudaDeviceSynchronize spoils every capture on the GPU, and CUDA cannot be asked whether there is
 * one. cudaFree also waits for every stream, and spoils none. So a byte is allocated to be freed,
 * and a spare one is kept for when the GPU is full. */
void ga_gpu_synchronize(int gpu, ga_error *error)
{
    GA_DEVICE_GUARD (gpu, error) {
        void *byte = NULL;
        if (cudaMalloc(&byte, 1) != cudaSuccess)
            byte = atomic_exchange(&spare_bytes[gpu], NULL);
        if (byte)
            GA_CUDA_ALWAYS(error, cudaFree, byte);
        else
            ga_check(cudaDeviceSynchronize(), "cudaDeviceSynchronize", error);
        ga_keep_spare_byte(gpu);
    }
}

bool ga_stream_is_capturing(int gpu, ga_stream stream, ga_error *error)
{
    enum cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    cudaError_t code = cudaSuccess;
    GA_QUICK_GUARD (gpu, error)
        code = cudaStreamIsCapturing(stream, &status);
    if (code != cudaErrorStreamCaptureImplicit)
        return ga_check(code, "cudaStreamIsCapturing", error) &&
               status != cudaStreamCaptureStatusNone;
    ga_fail(error, GA_CAPTURING,
            "a CUDA graph is being captured on a blocking stream, and this call's work on the "
            "default stream would spoil it. Call before or after, or capture on a non-blocking "
            "stream");
    return true;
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
