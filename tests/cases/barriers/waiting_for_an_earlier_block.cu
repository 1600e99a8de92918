// Each block waits for the one before it. A GPU holds all four at once, so the launch ends.
#include <stdio.h>

__global__ void chain(int *turn)
{
    while (atomicAdd(turn, 0) != blockIdx.x) {
    }
    atomicAdd(turn, 1);
}

int main()
{
    int *d_turn, turn;
    cudaMalloc(&d_turn, sizeof turn);
    cudaMemset(d_turn, 0, sizeof turn);
    chain<<<4, 1>>>(d_turn);
    cudaMemcpy(&turn, d_turn, sizeof turn, cudaMemcpyDeviceToHost);
    printf("%d\n", turn);
    cudaFree(d_turn);
}
