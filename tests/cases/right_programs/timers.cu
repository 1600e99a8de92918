// Launches are timed by events and by the host's clock. The run has one piece of advice, which says
// that the times are estimates.
#include <stdio.h>
#include <sys/time.h>

__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i] + b[i];
}

int main()
{
    float *d, *e, ms, last;
    cudaEvent_t start, stop;
    timeval before, after;
    gettimeofday(&before, 0);
    cudaEventCreate(&start);
    cudaEventCreateWithFlags(&stop, cudaEventBlockingSync);
    cudaMalloc(&d, 4096);
    cudaMalloc(&e, 4096);
    cudaMemset(d, 0x3f, 4096);
    cudaMemset(e, 0, 4096);
    cudaEventRecord(start);
    for (int i = 0; i < 100; i++)
        add<<<4, 256>>>(d, e, e, 1024);
    cudaEventRecord(stop, 0);
    cudaEventSynchronize(stop);
    cudaEventElapsedTime(&ms, start, stop);
    cudaMemcpy(&last, e + 1023, sizeof last, cudaMemcpyDeviceToHost);
    gettimeofday(&after, 0);
    printf("%a %d %d\n", last, ms > 0, timercmp(&after, &before, >));
    cudaEventDestroy(start);
    cudaEventDestroy(stop);
    cudaFree(d);
    cudaFree(e);
}
