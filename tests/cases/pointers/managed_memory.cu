// Managed memory is valid on both sides, whether it is allocated or a __managed__ variable.
#include <stdio.h>

__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i] + b[i];
}

__managed__ float bias[2] = {5, 6};

__global__ void bump()
{
    bias[1]++;
}

int main()
{
    float *x, *y;
    cudaMallocManaged(&x, 4000);
    cudaMallocManaged(&y, 4000);
    for (int i = 0; i < 1000; i++)
        x[i] = i;
    add<<<4, 256>>>(x, y, y, 1000);
    bias[0] += 2;
    bump<<<1, 1>>>();
    add<<<1, 2>>>(bias, y, y, 2);
    cudaDeviceSynchronize();
    printf("%g %g %g %g\n", y[0], y[1], y[999], bias[1]);
    cudaFree(x);
    cudaFree(y);
}
