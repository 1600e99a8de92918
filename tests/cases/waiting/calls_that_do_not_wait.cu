// Before each read of the result, the host makes a call that does not wait for the kernel.
#include <stdio.h>

volatile bool is_done;

__global__ void bump(int *x)
{
    ++*x;
}

int main()
{
    int *x, *d, *e, *pooled, h = 0, sum = 0;
    cudaStream_t s, other, apart;
    cudaEvent_t early;
    cudaMallocHost(&x, sizeof(int));
    cudaMalloc(&d, sizeof(int));
    cudaMalloc(&e, sizeof(int));
    cudaStreamCreate(&s);
    cudaStreamCreate(&other);
    cudaStreamCreateWithFlags(&apart, cudaStreamNonBlocking);
    cudaEventCreate(&early);
    *x = 0;

    bump<<<1, 1>>>(x);
    cudaMemset(d, 0, sizeof(int));
    cudaMemcpy(e, d, sizeof(int), cudaMemcpyDeviceToDevice);
    cudaMemcpyAsync(d, &h, sizeof(int), cudaMemcpyHostToDevice);
    cudaGetLastError();
    sum += *x;

    bump<<<1, 1, 0, s>>>(x);
    cudaStreamSynchronize(other);
    sum += *x;

    bump<<<1, 1>>>(x);
    cudaStreamSynchronize(other);
    sum += *x;

    bump<<<1, 1, 0, apart>>>(x);
    cudaMemcpy(&h, e, sizeof(int), cudaMemcpyDeviceToHost);
    sum += *x;

    cudaEventRecord(early, s);
    bump<<<1, 1, 0, s>>>(x);
    cudaEventSynchronize(early);
    sum += *x;

    bump<<<1, 1, 0, s>>>(x);
    cudaStreamQuery(s);
    sum += *x;

    bump<<<1, 1, 0, s>>>(x);
    cudaLaunchHostFunc(s, [](void *) { is_done = true; }, NULL);
    sum += *x;

    cudaMallocAsync(&pooled, sizeof(int), s);
    cudaMemsetAsync(pooled, 0, sizeof(int), s);
    cudaFree(pooled);

    bump<<<1, 1, 0, s>>>(x);
    cudaStreamDestroy(s);
    sum += *x;
    printf("%d\n", sum);
    cudaDeviceReset();
}
