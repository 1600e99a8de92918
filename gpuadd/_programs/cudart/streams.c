/* The calls for streams, events and synchronization.
 * The simulator does work as soon as it is queued, so they only tell gpuadd what is in order. */
#include "channel.h"

cudaError_t cudaDeviceSynchronize(void)
{
    FORWARD("synchronize_device");
}

#if CUDART_VERSION < 13000
cudaError_t cudaThreadSynchronize(void)
{
    FORWARD("synchronize_device");
}
#endif

cudaError_t cudaStreamCreate(cudaStream_t *pStream)
{
    FORWARD_INTO(pStream, "create_stream", {INT(cudaStreamDefault), INT(0)});
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned flags)
{
    FORWARD_INTO(pStream, "create_stream", {INT(flags), INT(0)});
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *pStream, unsigned flags, int priority)
{
    FORWARD_INTO(pStream, "create_stream", {INT(flags), INT(priority)});
}

cudaError_t cudaStreamGetFlags(cudaStream_t hStream, unsigned *flags)
{
    FORWARD_INTO(flags, "read_stream_flags", .stream = hStream);
}

cudaError_t cudaStreamGetPriority(cudaStream_t hStream, int *priority)
{
    FORWARD_INTO(priority, "read_stream_priority", .stream = hStream);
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
    FORWARD("destroy_stream", .stream = stream);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    FORWARD("synchronize_stream", .stream = stream);
}

cudaError_t cudaStreamQuery(cudaStream_t stream)
{
    FORWARD("query_stream", .stream = stream);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    FORWARD("make_stream_wait", {POINTER(event)}, .stream = stream);
}

cudaError_t cudaEventCreate(cudaEvent_t *event)
{
    FORWARD_INTO(event, "create_event", {INT(1)});
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    FORWARD_INTO(event, "create_event", {INT(!(flags & cudaEventDisableTiming))});
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    FORWARD("destroy_event", {POINTER(event)});
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    FORWARD("record_event", {POINTER(event)}, .stream = stream);
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags)
{
    FORWARD("record_event", {POINTER(event)}, .stream = stream);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    FORWARD("synchronize_event", {POINTER(event)});
}

cudaError_t cudaEventQuery(cudaEvent_t event)
{
    FORWARD("query_event", {POINTER(event)});
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end)
{
    const gpuadd_reply reply = ASK("time_between", {POINTER(start), POINTER(end)});
    if (!reply.error && ms)
        *ms = (float)(1e-6 * (double)(int64_t)reply.values[0]);
    return reply.error;
}

cudaError_t cudaProfilerStart(void)
{
    FORWARD("accept");
}

cudaError_t cudaProfilerStop(void)
{
    FORWARD("accept");
}
