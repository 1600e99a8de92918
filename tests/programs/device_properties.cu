// Prints the device's properties, and what the occupancy calculator says of a kernel on it.
#include <stdio.h>

__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i] + b[i];
}

int main()
{
    cudaDeviceProp p;
    cudaFuncAttributes kernel;
    size_t spare, free, total;
    int bus, blocks, grid, block;
    cudaGetDeviceProperties(&p, 0);
    cudaDeviceGetAttribute(&bus, cudaDevAttrGlobalMemoryBusWidth, 0);
    cudaFuncGetAttributes(&kernel, add);
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add, 96, 9000);
    cudaOccupancyMaxPotentialBlockSize(&grid, &block, add);
    cudaOccupancyAvailableDynamicSMemPerBlock(&spare, add, 8, 128);
    cudaMemGetInfo(&free, &total);
    printf("%s|%d.%d|%d|%d|%d|", p.name, p.major, p.minor, p.multiProcessorCount, bus,
           total == p.totalGlobalMem);
    printf("%zu|%d|%d|%d|", p.sharedMemPerBlockOptin, kernel.maxThreadsPerBlock, blocks, grid);
    printf("%d|%zu", block, spare);
}
