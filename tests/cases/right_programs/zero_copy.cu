// A kernel reads and writes mapped host memory. cudaLaunchKernelEx launches it.
#include <stdio.h>

__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i] + b[i];
}

int main()
{
    float *h, *d;
    cudaSetDeviceFlags(cudaDeviceMapHost);
    cudaHostAlloc((void **)&h, 200 * sizeof(float), cudaHostAllocMapped);
    for (int i = 0; i < 100; i++)
        h[i] = i / 8.0f;
    cudaHostGetDevicePointer(&d, h, 0);
    cudaLaunchConfig_t config = {dim3(1), dim3(128)};
    cudaLaunchKernelEx(&config, add, d, d, d + 100, 100);
    cudaDeviceSynchronize();
    printf("%g %g\n", h[101], h[199]);
    cudaFreeHost(h);
}
