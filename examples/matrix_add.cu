// Adds two matrices on the GPU, with a 2D grid. The five steps are those of vector_add.cu.
//
//     gpuadd run matrix_add.cu                            with no GPU
//     nvcc matrix_add.cu -o matrix_add && ./matrix_add    with one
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

__global__ void add(const float *a, const float *b, float *c, int rows, int columns)
{
    // x runs along a row, so that neighbouring threads use neighbouring addresses.
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < rows && column < columns) {
        int i = row * columns + column;
        c[i] = a[i] + b[i];
    }
}

int main()
{
    const int rows = 300, columns = 500; // a square would hide a mix-up of the two
    const int n = rows * columns;
    const size_t bytes = n * sizeof(float);
    static float a[n], b[n], c[n]; // one row after another
    for (int i = 0; i < n; i++) {
        a[i] = (float)i;
        b[i] = 0.5F * (float)(i % columns);
    }

    // 1. Allocate device memory.
    float *d_a, *d_b, *d_c;
    CHECK(cudaMalloc(&d_a, bytes));
    CHECK(cudaMalloc(&d_b, bytes));
    CHECK(cudaMalloc(&d_c, bytes));

    // 2. Copy the inputs to it.
    CHECK(cudaMemcpy(d_a, a, bytes, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(d_b, b, bytes, cudaMemcpyHostToDevice));

    // 3. Launch a thread for each element, rounding up in x and in y.
    const dim3 block(32, 8);
    const dim3 grid((columns + block.x - 1) / block.x, (rows + block.y - 1) / block.y);
    add<<<grid, block>>>(d_a, d_b, d_c, rows, columns);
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
    printf("%u x %u blocks made %d sums, and %d are wrong\n", grid.x, grid.y, n, wrong);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
