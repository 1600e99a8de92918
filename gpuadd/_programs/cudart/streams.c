/* Synchronizing, streams and events. Work is done as soon as it is queued, so nothing waits. */
#include "channel.h"

cudaError_t cudaDeviceSynchronize(void)
{
    FORWARD("synchronize stream 0");
}

#if CUDART_VERSION < 13000
cudaError_t cudaThreadSynchronize(void)
{
    FORWARD("synchronize stream 0");
}
#endif

cudaError_t cudaStreamCreate(cudaStream_t *pStream)
{
    FORWARD_INTO(pStream, "create stream");
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned flags)
{
    FORWARD_INTO(pStream, "create stream");
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *pStream, unsigned flags, int priority)
{
    FORWARD_INTO(pStream, "create stream");
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *leastPriority, int *greatestPriority)
{
    if (leastPriority)
        *leastPriority = 0;
    if (greatestPriority)
        *greatestPriority = -5;
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    FORWARD("destroy stream %p", (void *)stream);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    FORWARD("synchronize stream %p", (void *)stream);
}

cudaError_t cudaStreamQuery(cudaStream_t stream)
{
    FORWARD("query stream %p", (void *)stream);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    FORWARD("query event %p", (void *)event);
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t fn, void *userData)
{
    const cudaError_t error = cudaStreamQuery(stream);
    if (!error)
        fn(userData);
    return error;
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback,
                                  void *userData, unsigned flags)
{
    const cudaError_t error = cudaStreamQuery(stream);
    if (!error)
        callback(stream, cudaSuccess, userData);
    return error;
}

cudaError_t cudaEventCreate(cudaEvent_t *event)
{
    FORWARD_INTO(event, "create event 1");
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    FORWARD_INTO(event, "create event %d", !(flags & cudaEventDisableTiming));
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    FORWARD("destroy event %p", (void *)event);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    FORWARD("record %p %p", (void *)event, (void *)stream);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    FORWARD("synchronize event %p", (void *)event);
}

cudaError_t cudaEventQuery(cudaEvent_t event)
{
    FORWARD("query event %p", (void *)event);
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end)
{
    FORWARD_INTO(ms, "time_between %p %p", (void *)start, (void *)end);
}

cudaError_t cudaProfilerStart(void)
{
    FORWARD("accept");
}

cudaError_t cudaProfilerStop(void)
{
    FORWARD("accept");
}
