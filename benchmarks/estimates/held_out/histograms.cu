// Histograms whose counts are in global memory, in shared memory, or private to each thread.

__global__ void global_counts(const int *in, int *counts, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        atomicAdd(&counts[in[i]], 1);
}

__global__ void shared_counts(const unsigned char *in, int *counts, int n)
{
    __shared__ int own[256];
    for (int bin = threadIdx.x; bin < 256; bin += blockDim.x)
        own[bin] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&own[in[i]], 1);
    __syncthreads();
    for (int bin = threadIdx.x; bin < 256; bin += blockDim.x)
        if (own[bin] > 0)
            atomicAdd(&counts[bin], own[bin]);
}

// Counts numbers from 0 to 1 in ten bins of equal width.
__global__ void private_counts(const float *in, int *counts, int n)
{
    int own[10] = {};
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        own[min(int(in[i] * 10), 9)]++;
    for (int bin = 0; bin < 10; bin++)
        atomicAdd(&counts[bin], own[bin]);
}

// Needs no atomics, but every thread reads the whole input.
__global__ void thread_per_bin(const int *in, int *counts, int n)
{
    int bin = blockIdx.x * blockDim.x + threadIdx.x, count = 0;
    for (int i = 0; i < n; i++)
        if (in[i] == bin)
            count++;
    counts[bin] = count;
}
