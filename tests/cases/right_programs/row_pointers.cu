// A matrix is an array of pointers to its rows, each of which is an allocation of its own.
#include <stdio.h>

__global__ void add(int **rows, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < n)
        rows[row][1] = rows[row][0] + row;
}

int main()
{
    const int n = 1500;
    int **h = new int *[n], **d, pair[2];
    for (int i = 0; i < n; i++) {
        cudaMalloc(&h[i], sizeof pair);
        cudaMemcpy(h[i], &i, sizeof i, cudaMemcpyHostToDevice);
    }
    cudaMalloc(&d, n * sizeof *d);
    cudaMemcpy(d, h, n * sizeof *d, cudaMemcpyHostToDevice);
    add<<<12, 128>>>(d, n);
    long total = 0;
    for (int i = 0; i < n; i++) {
        cudaMemcpy(pair, h[i], sizeof pair, cudaMemcpyDeviceToHost);
        total += pair[1];
        cudaFree(h[i]);
    }
    printf("%ld\n", total);
    cudaFree(d);
    delete[] h;
}
