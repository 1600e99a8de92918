// Each grid stops short of its kernel's guard, and what it missed is then used.
#include <stdio.h>

const int N = 1000, ROWS = 40, COLUMNS = 50;
float h[ROWS * COLUMNS];

__global__ void fill(float *c, float value, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = value;
}

__global__ void at_least_two(float *c)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= N)
        return;
    if (c[i] < 2)
        c[i] = 2;
}

__global__ void number(float *m, int rows, int columns)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < columns && y < rows)
        m[y * columns + x] = x + y;
}

__global__ void sum(const float *a, float *total, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        atomicAdd(total, a[i]);
}

int main()
{
    const size_t bytes = N * sizeof(float);
    float *fresh, *zeroed, *in_place, *set_by_a_kernel, *matrix, *managed, *input, *total;
    cudaMalloc(&fresh, bytes);
    fill<<<N / 256, 256>>>(fresh, 1, N);
    at_least_two<<<4, 256>>>(fresh);

    cudaMalloc(&zeroed, bytes);
    cudaMemset(zeroed, 0, bytes);
    fill<<<1, 256>>>(zeroed, 1, N);
    cudaMemcpy(h, zeroed, bytes, cudaMemcpyDeviceToHost);

    cudaMalloc(&in_place, bytes);
    cudaMemcpy(in_place, h, bytes, cudaMemcpyHostToDevice);
    for (int turn = 0; turn < 5; turn++)
        at_least_two<<<N / 256, 256>>>(in_place);
    cudaMemcpy(h, in_place + N - 1, sizeof(float), cudaMemcpyDeviceToHost);

    cudaMalloc(&set_by_a_kernel, bytes);
    fill<<<4, 256>>>(set_by_a_kernel, 0, N);
    fill<<<N / 256, 256>>>(set_by_a_kernel, 1, N);
    cudaMemcpy(h, set_by_a_kernel, bytes, cudaMemcpyDeviceToHost);

    cudaMalloc(&matrix, sizeof h);
    number<<<dim3(COLUMNS / 16, 3), dim3(16, 16)>>>(matrix, ROWS, COLUMNS);
    cudaMemcpy(h, matrix, sizeof h, cudaMemcpyDeviceToHost);
    cudaMemset(matrix, 0, sizeof h);
    number<<<1, 64>>>(matrix, ROWS, COLUMNS);
    cudaMemcpy(h, matrix, sizeof h, cudaMemcpyDeviceToHost);

    cudaMallocManaged(&managed, bytes);
    fill<<<N / 256, 256>>>(managed, 1, N);
    cudaDeviceSynchronize();
    printf("%g\n", managed[0]);
    printf("%g\n", managed[N - 1]);

    cudaMalloc(&input, bytes);
    cudaMalloc(&total, sizeof(float));
    cudaMemcpy(input, h, bytes, cudaMemcpyHostToDevice);
    cudaMemset(total, 0, sizeof(float));
    sum<<<N / 256, 256>>>(input, total, N);
    cudaMemcpy(h, total, sizeof(float), cudaMemcpyDeviceToHost);
    return 1; // as a program does that checks its sum
}
