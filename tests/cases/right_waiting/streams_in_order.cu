// Streams share bytes that are only read, or only used atomically, or whose uses are in order.
#include <stdio.h>

__device__ int total, lock, guarded;

__global__ void fill(int *x, int stride)
{
    x[threadIdx.x * stride] = 1;
}

__global__ void add_up(const int *x)
{
    atomicAdd(&total, x[threadIdx.x]);
}

__global__ void add_with_the_lock()
{
    while (atomicCAS(&lock, 0, 1)) {
    }
    __threadfence();
    guarded++;
    __threadfence();
    atomicExch(&lock, 0);
}

int main()
{
    const size_t row = 8 * sizeof(int), half = row / 2;
    int *d, *h, *pooled;
    cudaStream_t s, t, apart;
    cudaEvent_t event;
    cudaMalloc(&d, 8 * row);
    cudaMallocHost(&h, 8 * row);
    cudaStreamCreate(&s);
    cudaStreamCreate(&t);
    cudaStreamCreateWithFlags(&apart, cudaStreamNonBlocking);
    cudaEventCreate(&event);

    // The default stream takes turns with the blocking ones, which fill alternate elements.
    cudaMemset(d, 0, 8 * row);
    fill<<<1, 32, 0, s>>>(d, 2);
    fill<<<1, 32, 0, t>>>(d + 1, 2);
    add_up<<<1, 64>>>(d);

    // Three streams read the array, and then each of two copies half of its columns.
    cudaEventRecord(event);
    cudaStreamWaitEvent(apart, event);
    for (cudaStream_t stream : {s, t, apart})
        add_up<<<1, 64, 0, stream>>>(d);
    cudaMemcpy2DAsync(h, row, d, row, half, 8, cudaMemcpyDeviceToHost, s);
    cudaMemcpy2DAsync(h + 4, row, d + 4, row, half, 8, cudaMemcpyDeviceToHost, t);
    cudaLaunchHostFunc(s, [](void *h) { ((int *)h)[3] += 10; }, h);

    // An event hands memory from one stream to the next. Destroying it changes nothing.
    cudaMallocAsync(&pooled, row, s);
    fill<<<1, 8, 0, s>>>(pooled, 1);
    cudaEventRecord(event, s);
    cudaStreamWaitEvent(apart, event);
    cudaEventDestroy(event);
    add_up<<<1, 8, 0, apart>>>(pooled);
    cudaFreeAsync(pooled, apart);

    add_with_the_lock<<<1, 1, 0, s>>>();
    add_with_the_lock<<<1, 1, 0, t>>>();
    cudaStreamDestroy(s);

    cudaStreamSynchronize(apart);
    cudaMemcpyFromSymbol(h, total, sizeof(int));
    cudaMemcpyFromSymbol(h + 1, guarded, sizeof(int));
    printf("%d %d %d %d\n", h[0], h[1], h[3], h[63]);
    cudaDeviceReset();
}
