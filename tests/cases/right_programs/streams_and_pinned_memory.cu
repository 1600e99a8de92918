// Four streams each copy, add and copy back a part of a pinned array, with callbacks and an event.
#include <stdio.h>

__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i] + b[i];
}

int main()
{
    const int n = 4096, part = n / 4;
    float *h, *d, *e;
    cudaStream_t streams[4];
    cudaEvent_t done;
    cudaEventCreate(&done, cudaEventDisableTiming);
    cudaMallocHost(&h, n * sizeof(float));
    cudaMalloc(&d, 4 * n);
    cudaMalloc(&e, 4 * n);
    for (int i = 0; i < n; i++)
        h[i] = i;
    for (int s = 0, at = 0; s < 4; s++, at += part) {
        cudaStreamCreateWithFlags(&streams[s], cudaStreamNonBlocking);
        cudaMemcpyAsync(d + at, h + at, 4 * part, cudaMemcpyHostToDevice, streams[s]);
        add<<<part / 256, 256, 0, streams[s]>>>(d + at, d + at, e + at, part);
        cudaMemcpyAsync(h + at, e + at, 4 * part, cudaMemcpyDeviceToHost, streams[s]);
    }
    cudaLaunchHostFunc(streams[0], [](void *h) { printf("%g\n", ((float *)h)[5]); }, h);
    cudaStreamAddCallback(
        streams[0], [](cudaStream_t, cudaError_t e, void *) { printf("%d\n", e); }, 0, 0);
    cudaEventRecord(done, streams[0]);
    cudaStreamWaitEvent(streams[1], done);
    while (cudaStreamQuery(streams[1]) == cudaErrorNotReady) {
    }
    for (cudaStream_t s : streams) {
        cudaStreamSynchronize(s);
        cudaStreamDestroy(s);
    }
    printf("%g %g %g\n", h[1], h[part], h[n - 1]);
    cudaFreeHost(h);
    cudaFree(d);
    cudaFree(e);
}
