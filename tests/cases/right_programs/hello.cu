// A kernel's output appears when the host waits for it, after what the host printed meanwhile.
#include <stdio.h>

__global__ void hello()
{
    printf("hello from thread %d\n", threadIdx.x);
}

int main()
{
    hello<<<1, 4>>>();
    printf("the host goes on\n");
    cudaDeviceSynchronize();
    printf("and has waited\n");
}
