// A program's blocks also run in a shuffled order.
#include <stdio.h>

__global__ void hello()
{
    printf("%d %d\n", blockIdx.x, threadIdx.x);
}

int main()
{
    hello<<<3, 4>>>();
    cudaDeviceSynchronize();
}
