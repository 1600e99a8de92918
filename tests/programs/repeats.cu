// Repeats launches, and changes one thing at a time that they depend on. Each prints its result.
#include <stdio.h>

constexpr int N = 4096;
__constant__ int factor = 1;

__global__ void scale(const int *in, int *out)
{
    out[blockIdx.x * 256 + threadIdx.x] = factor * in[blockIdx.x * 256 + threadIdx.x];
}

__global__ void sum(const int *in, int *total)
{
    atomicAdd(total, in[blockIdx.x * 256 + threadIdx.x]);
}

int main()
{
    int *in, *out, *total, result, three = 3;
    cudaMallocManaged(&in, N * sizeof(int));
    cudaMalloc(&out, N * sizeof(int));
    cudaMalloc(&total, sizeof(int));
    for (int i = 0; i < N; i++)
        in[i] = 1;
    for (int turn = 0; turn < 30; turn++) {
        if (turn == 6)
            in[N - 1] += 4;
        if (turn == 12)
            cudaMemcpyToSymbol(factor, &three, sizeof(int));
        if (turn == 18)
            cudaMemset(out, 0, N * sizeof(int));
        if (turn < 24)
            cudaMemset(total, 0, sizeof(int));
        scale<<<N / 256, 256>>>(in, out);
        sum<<<N / 256, 256>>>(out, total);
        cudaMemcpy(&result, total, sizeof(int), cudaMemcpyDeviceToHost);
        printf("%d ", result);
    }
    scale<<<N / 256, 256>>>(in, out);
    in[0] = 0; // a skipped launch still races with the host
}
