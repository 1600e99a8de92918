/* Not cudaHostAlloc: that is ten times slower, and a forked child shares its memory. */
#include "gpu/pinning.h"

#include "cpu/memory.h"

ga_status ga_pin_pages(int gpu, void *data, int64_t bytes, ga_error *error)
{
    int same_address = 0;
    ga_status status = GA_CUDA(error, cudaDeviceGetAttribute, &same_address,
                               cudaDevAttrCanUseHostPointerForRegisteredMem, gpu);
    if (status != GA_OK)
        return status;
    if (!same_address)
        return ga_fail(error, GA_GPU_FAILED, "GPU %d cannot use pinned memory in place", gpu);

    status = GA_CUDA(error, cudaHostRegister, data, bytes,
                     cudaHostRegisterPortable | cudaHostRegisterMapped);
    return status == GA_NO_MEMORY ? ga_memory_refuse(error, bytes) : status;
}

void ga_unpin_pages(int gpu, void *data)
{
    /* Freeing has no one to report to, and fails only where the context is lost already. */
    ga_visit visit;
    ga_error ignored;
    if (ga_enter(&visit, gpu, &ignored) == GA_OK)
        ga_leave(&visit, GA_CUDA(&ignored, cudaHostUnregister, data), &ignored);
}

ga_status ga_gpu_pin(int gpu, void *data, ga_error *error)
{
    ga_block block;
    if (!ga_memory_find_at(data, &block) || block.pinned)
        return GA_OK;
    ga_visit visit;
    ga_status status = ga_enter(&visit, gpu, error);
    if (status != GA_OK)
        return status;
    status = ga_pin_pages(gpu, block.data, block.bytes, error);
    if (status == GA_OK)
        ga_memory_mark_pinned(block.data, ga_unpin_pages, gpu);
    return ga_leave(&visit, status, error);
}
