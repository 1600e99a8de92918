/* Times work by the GPU's own clock, between two events on the legacy stream. */
#include "gpu/runtime.h"

static ga_status record(void **event, ga_error *error)
{
    cudaEvent_t made = NULL;
    const ga_status status = GA_CUDA(error, cudaEventCreateWithFlags, &made, cudaEventDefault);
    if (status != GA_OK)
        return status;
    *event = made;
    return GA_CUDA(error, cudaEventRecord, made, cudaStreamLegacy);
}

static ga_status destroy(void *event, ga_status status, ga_error *error)
{
    return event ? GA_CUDA_ALSO(status, error, cudaEventDestroy, event) : status;
}

ga_status ga_gpu_start_watch(ga_mark *start, int gpu, ga_error *error)
{
    *start = (ga_mark){.gpu = gpu};
    ga_visit visit;
    ga_status status = ga_enter(&visit, gpu, error);
    if (status == GA_OK)
        status = record(&start->event, error);
    return ga_leave(&visit, status, error);
}

ga_status ga_gpu_stop_watch(ga_mark start, float *milliseconds, ga_error *error)
{
    ga_visit visit;
    ga_status status = ga_enter(&visit, start.gpu, error);
    if (status != GA_OK)
        return status;
    void *stop = NULL;
    status = record(&stop, error);
    if (status == GA_OK)
        status = GA_CUDA(error, cudaEventSynchronize, stop);
    if (status == GA_OK)
        status = GA_CUDA(error, cudaEventElapsedTime, milliseconds, start.event, stop);
    return ga_leave(&visit, destroy(start.event, destroy(stop, status, error), error), error);
}
