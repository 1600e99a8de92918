// Adds two vectors on the GPU, in the five steps of every CUDA program.
//
//     gpuadd run vector_add.cu                            with no GPU
//     nvcc vector_add.cu -o vector_add && ./vector_add    with one
#include <stdio.h>
#include <stdlib.h>

// A CUDA call that fails says nothing unless it is asked.
#define CHECK(call) check((call), __LINE__)

static void check(cudaError_t error, int line)
{
    if (error != cudaSuccess) {
        fprintf(stderr, "line %d: %s\n", line, cudaGetErrorString(error));
        exit(EXIT_FAILURE);
    }
}

__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) // the last block has threads to spare
        c[i] = a[i] + b[i];
}

int main()
{
    const int n = 1000000;
    const size_t bytes = n * sizeof(float);
    static float a[n], b[n], c[n]; // too large for the stack
    for (int i = 0; i < n; i++) {
        a[i] = (float)i;
        b[i] = 0.5F * (float)(i % 100);
    }

    // 1. Allocate device memory.
    float *d_a, *d_b, *d_c;
    CHECK(cudaMalloc(&d_a, bytes));
    CHECK(cudaMalloc(&d_b, bytes));
    CHECK(cudaMalloc(&d_c, bytes));

    // 2. Copy the inputs to it.
    CHECK(cudaMemcpy(d_a, a, bytes, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(d_b, b, bytes, cudaMemcpyHostToDevice));

    // 3. Launch a thread for each element, rounding the number of blocks up.
    const int block = 256, grid = (n + block - 1) / block;
    add<<<grid, block>>>(d_a, d_b, d_c, n);
    CHECK(cudaGetLastError());

    // 4. Copy the result back, which waits for the kernel.
    CHECK(cudaMemcpy(c, d_c, bytes, cudaMemcpyDeviceToHost));

    // 5. Free the device memory.
    CHECK(cudaFree(d_a));
    CHECK(cudaFree(d_b));
    CHECK(cudaFree(d_c));

    int wrong = 0;
    for (int i = 0; i < n; i++)
        wrong += c[i] != a[i] + b[i];
    printf("%d blocks of %d threads made %d sums, and %d are wrong\n", grid, block, n, wrong);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
