// A recursion 100 deep overflows a GPU's usual stack. One 1,500 deep fits in a larger stack.
//
// >>> [(x.kind, x.line, x.fact.partition("which")[2]) for x in run.findings if x.error]
#include <stdio.h>

__device__ __noinline__ int sum_to(int n, int *calls)
{
    int below = n ? sum_to(n - 1, calls) : 0;
    *calls += 1;
    return below + n;
}

__global__ void sum(int n, int *c)
{
    c[1] = sum_to(n, c);
}

int main()
{
    int *d_c, c[2];
    cudaMalloc(&d_c, sizeof c);
    cudaMemset(d_c, 0, sizeof c);
    cudaDeviceSetLimit(cudaLimitStackSize, 128 * 1024);
    sum<<<1, 1>>>(1500, d_c);
    cudaMemcpy(c, d_c, sizeof c, cudaMemcpyDeviceToHost);
    printf("%d\n", c[1]);
    cudaDeviceSetLimit(cudaLimitStackSize, 1024);
    sum<<<1, 1>>>(100, d_c);
    puts(cudaGetErrorName(cudaDeviceSynchronize()));
}
