/* Not cudaHostAlloc: that is ten times slower, and a forked child shares its memory. */
#include "gpu/pinning.h"

#include "cpu/memory.h"
#include "cpu/pages.h"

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
    return status == GA_NO_MEMORY ? ga_memory_refuse(error, "page-locked", bytes) : status;
}

void ga_free_pinned_pages(int gpu, char *data, int64_t bytes)
{
    ga_visit visit;
    ga_error ignored; /* freeing has no one to report to */
    ga_status status = ga_enter(&visit, gpu, &ignored);
    if (status == GA_OK)
        status = GA_CUDA(&ignored, cudaHostUnregister, data);
    /* While CUDA thinks these addresses pinned, a copy from them would read the old pages. */
    if (ga_leave(&visit, status, &ignored) == GA_OK)
        ga_pages_unmap(data, bytes);
    else
        ga_pages_retire(data, bytes);
}

ga_status ga_gpu_pin(int gpu, void *data, ga_error *error)
{
    ga_block block;
    if (!ga_memory_find_at(data, &block))
        return ga_fail(error, GA_GPU_FAILED, "the memory to pin is not gpuadd's");
    ga_visit visit;
    ga_status status = ga_enter(&visit, gpu, error);
    if (status != GA_OK)
        return status;
    status = ga_pin_pages(gpu, block.data, block.bytes, error);
    if (status == GA_OK)
        ga_memory_mark_pinned(block.data, ga_free_pinned_pages, gpu);
    return ga_leave(&visit, status, error);
}
