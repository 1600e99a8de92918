// Each copy back has n bytes for n elements.
#include <stdlib.h>

const int N = 64;
__device__ double table[N];

struct Vector {
    float *elements;
};

__global__ void fill(float *a, float *roomy, int *matrix, Vector v)
{
    a[threadIdx.x] = roomy[threadIdx.x] = matrix[threadIdx.x] = v.elements[threadIdx.x] = 1;
    table[threadIdx.x] = 1;
}

int main()
{
    float h[N], *heap = (float *)malloc(N * sizeof(float)), *d_a, *d_roomy;
    double doubles[N];
    int *d_matrix, count = sizeof h / sizeof h[0];
    Vector v;
    cudaMalloc(&d_a, sizeof h);
    cudaMalloc(&d_roomy, 10 * sizeof h);
    cudaMalloc(&d_matrix, N * sizeof(int));
    cudaMalloc(&v.elements, sizeof h);
    fill<<<1, N>>>(d_a, d_roomy, d_matrix, v);
    cudaMemcpy(h, d_a, count, cudaMemcpyDeviceToHost);
    cudaMemcpy(h, d_roomy, N, cudaMemcpyDeviceToHost);
    cudaMemcpy2D(h, 32, d_matrix, 32, 8, 8, cudaMemcpyDeviceToHost);
    cudaMemcpy(heap, v.elements, N, cudaMemcpyDeviceToHost);
    cudaMemcpyFromSymbol(doubles, table, N);
    cudaDeviceReset();
}
