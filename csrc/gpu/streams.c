/* Orders one stream after another, and tells how far one has come. */
#include "gpu/streams.h"

ga_status ga_follow(cudaStream_t follower, cudaStream_t leader, ga_error *error)
{
    cudaEvent_t event = NULL;
    ga_status status = GA_CUDA(error, cudaEventCreateWithFlags, &event, cudaEventDisableTiming);
    if (status != GA_OK)
        return status;
    status = leader == GA_EVERY_STREAM ? ga_record_context(event, error)
                                       : GA_CUDA(error, cudaEventRecord, event, leader);
    if (status == GA_OK)
        status = GA_CUDA(error, cudaStreamWaitEvent, follower, event, 0);
    return GA_CUDA_ALSO(status, error, cudaEventDestroy, event);
}

ga_status ga_gpu_follow(int gpu, ga_stream follower, ga_stream leader, ga_error *error)
{
    if (follower == leader)
        return GA_OK;
    ga_visit visit;
    ga_status status = ga_enter(&visit, gpu, error);
    if (status == GA_OK)
        status = ga_follow(follower, leader, error);
    return ga_leave(&visit, status, error);
}

ga_status ga_gpu_wait(int gpu, ga_stream stream, ga_error *error)
{
    ga_visit visit;
    ga_status status = ga_enter(&visit, gpu, error);
    if (status == GA_OK)
        status = GA_CUDA(error, cudaStreamSynchronize, stream);
    return ga_leave(&visit, status, error);
}

ga_status ga_gpu_mark(ga_mark *mark, int gpu, ga_stream stream, ga_error *error)
{
    cudaEvent_t event = NULL;
    ga_visit visit;
    ga_status status = ga_enter(&visit, gpu, error);
    if (status == GA_OK)
        status = GA_CUDA(error, cudaEventCreateWithFlags, &event, cudaEventDisableTiming);
    *mark = (ga_mark){gpu, status == GA_OK ? event : NULL};
    if (status == GA_OK)
        status = GA_CUDA(error, cudaEventRecord, event, stream);
    return ga_leave(&visit, status, error);
}

bool ga_gpu_has_passed(ga_mark mark, bool waiting)
{
    ga_visit visit;
    ga_error ignored; /* a GPU that has failed runs nothing more, and its next use says so */
    bool passed = true;
    if (mark.event && ga_enter(&visit, mark.gpu, &ignored) == GA_OK) {
        passed = (waiting ? cudaEventSynchronize : cudaEventQuery)(mark.event) != cudaErrorNotReady;
        ga_leave(&visit, passed ? GA_CUDA(&ignored, cudaEventDestroy, mark.event) : GA_OK,
                 &ignored);
    }
    return passed;
}
