// The host reaches __constant__ and __device__ variables by their symbols.
#include <stdio.h>

__constant__ int xs[3] = {1, 1, 1};
namespace totals
{
__device__ int sum = 100;
}
static __device__ int table[32], unused;

__global__ void weigh(int *also)
{
    table[threadIdx.x] = xs[threadIdx.x % 3];
    atomicAdd(&totals::sum, xs[threadIdx.x % 3] + (also != 0));
}

__global__ void show(const int *through)
{
    printf("%d %d\n", through[2], table[31]);
}

int main()
{
    int two[] = {20, 300}, sum, *address;
    size_t size;
    cudaMemcpyToSymbol(xs, two, sizeof two, sizeof(int));
    cudaMemcpyToSymbol(unused, two, sizeof(int));
    weigh<<<1, 32>>>(0);
    cudaGetSymbolAddress((void **)&address, table);
    cudaGetSymbolSize(&size, table);
    show<<<1, 1>>>(address);
    cudaMemcpyFromSymbol(&sum, totals::sum, sizeof sum);
    cudaMemcpyFromSymbol(two + 1, unused, sizeof(int));
    printf("%d %zu %d\n", sum, size, two[1]);
}
