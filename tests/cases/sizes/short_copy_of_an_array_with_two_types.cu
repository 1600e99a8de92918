// The copy back is too short. A later launch takes the array as void *, and the error still counts
// floats.
#include <stdlib.h>

__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i] + b[i];
}

__global__ void idle(void *) {}

int main()
{
    int n = 1000;
    size_t bytes = n * sizeof(float);
    float *h = (float *)calloc(bytes, 1), *d_a, *d_c;
    cudaMalloc(&d_a, bytes);
    cudaMalloc((void **)&d_c, bytes);
    cudaMemcpy(d_a, h, bytes, cudaMemcpyHostToDevice);
    add<<<4, 256>>>(d_a, d_a, d_c, n);
    cudaMemcpy(h, d_c, n, cudaMemcpyDeviceToHost);
    idle<<<1, 1>>>(d_c);
    cudaFree(d_a);
    cudaFree(d_c);
}
