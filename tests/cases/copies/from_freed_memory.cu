// The result is freed before it is copied back, and so are two of the host's arrays.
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
    cudaFree(d_c);
    cudaMemcpy(h, d_c, bytes, cudaMemcpyDeviceToHost);
    free(h);
    cudaMemcpy(d_a, h, bytes, cudaMemcpyHostToDevice);
    float *large = (float *)malloc(1000 * bytes);
    free(large);
    cudaMemcpy(large, d_a, bytes, cudaMemcpyDeviceToHost);
    cudaFree(d_a);
    cudaFree(d_c);
}
