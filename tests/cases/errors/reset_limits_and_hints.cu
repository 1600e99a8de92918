// cudaDeviceReset restores variables and limits, and frees pinned memory. Hints need managed
// memory.
#include <stdio.h>

#define SHOW(call) printf("%s: %s\n", #call, cudaGetErrorName(call))

__device__ int level = 5;

__global__ void greet()
{
    printf("level %d\n", level++);
}

cudaError_t prefetch(void *pointer, size_t bytes)
{
#if CUDART_VERSION >= 13000
    return cudaMemPrefetchAsync(pointer, bytes, {cudaMemLocationTypeDevice, 0}, 0);
#else
    return cudaMemPrefetchAsync(pointer, bytes, 0);
#endif
}

cudaError_t advise(void *pointer, size_t bytes)
{
#if CUDART_VERSION >= 13000
    return cudaMemAdvise(pointer, bytes, cudaMemAdviseSetReadMostly, {cudaMemLocationTypeDevice});
#else
    return cudaMemAdvise(pointer, bytes, cudaMemAdviseSetReadMostly, 0);
#endif
}

void show_stack_size()
{
    size_t bytes;
    cudaDeviceGetLimit(&bytes, cudaLimitStackSize);
    printf("a stack of %zu\n", bytes);
}

int main()
{
    int *device, *managed, *pinned;
    cudaMalloc(&device, 64);
    cudaMallocManaged(&managed, 64);
    cudaMallocHost(&pinned, 64);
    SHOW(prefetch(managed, 64));
    SHOW(prefetch(managed + 1, 64));
    SHOW(prefetch(device, 64));
    SHOW(advise(managed, 64));
    SHOW(advise(device, 64));
    for (int *pointer : {device, managed, pinned, (int *)&device}) {
        cudaPointerAttributes attributes;
        cudaPointerGetAttributes(&attributes, pointer);
        printf("memory of type %d\n", attributes.type);
    }
    SHOW(cudaDeviceEnablePeerAccess(1, 0));
    printf("%s\n", cudaGetErrorString(cudaErrorNotSupported));

    SHOW(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
    SHOW(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 2 << 20));
    greet<<<1, 1>>>();
    SHOW(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 4 << 20));
    show_stack_size();
    cudaDeviceReset();
    greet<<<1, 1>>>();
    cudaDeviceSynchronize();
    show_stack_size();
    return *pinned;
}
