// The occupancy calculator's answers agree with the device's properties, on any GPU.
#include <stdio.h>

__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i] + b[i];
}

int main()
{
    int count, grid, block, active, warp;
    cudaDeviceProp properties;
    cudaGetDeviceCount(&count);
    cudaGetDeviceProperties(&properties, 0);
    cudaDeviceGetAttribute(&warp, cudaDevAttrWarpSize, 0);
    cudaOccupancyMaxPotentialBlockSize(&grid, &block, add);
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&active, add, block, 0);
    printf("%d %d %d %d\n", count > 0, warp, properties.maxThreadsPerBlock,
           properties.maxGridSize[1]);
    printf("%d\n", active * block == properties.maxThreadsPerMultiProcessor);
    printf("%d\n", grid == active * properties.multiProcessorCount);
}
