// A local array of 80 MB overflows the host's stack. The allocations are never freed, which gets no
// advice after a crash.
#include <stdlib.h>

__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i] + b[i];
}

int main()
{
    int n = 1000;
    size_t bytes = n * sizeof(float);
    float *h = (float *)calloc(bytes, 1), *d_a, *d_c;
    cudaMalloc(&d_a, bytes);
    cudaMalloc((void **)&d_c, bytes);
    cudaMemcpy(d_a, h, bytes, cudaMemcpyHostToDevice);
    add<<<4, 256>>>(d_a, d_a, d_c, n);
    cudaMemcpy(h, d_c, bytes, cudaMemcpyDeviceToHost);
    // Some compilers fault at the declaration and others at the write, so they share a line.
    // clang-format off
    volatile float big[n * 20000]; big[0] = 1;
    // clang-format on
    cudaFree(d_a);
    cudaFree(d_c);
}
