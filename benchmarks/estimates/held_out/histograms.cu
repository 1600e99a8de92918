// Histograms of integers and of text. The counts start at zero.

__global__ void histogram_global(const int *values, int *counts, int n, int bins)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n && values[i] < bins)
        atomicAdd(&counts[values[i]], 1);
}

__global__ void histogram_shared(const int *values, int *counts, int n, int bins)
{
    extern __shared__ int own[];
    for (int bin = threadIdx.x; bin < bins; bin += blockDim.x)
        own[bin] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&own[values[i]], 1);
    __syncthreads();
    for (int bin = threadIdx.x; bin < bins; bin += blockDim.x)
        atomicAdd(&counts[bin], own[bin]);
}

// Needs no atomics, but every thread reads all of the values.
__global__ void histogram_thread_per_bin(const int *values, int *counts, int n, int bins)
{
    int bin = blockIdx.x * blockDim.x + threadIdx.x;
    if (bin >= bins)
        return;
    int count = 0;
    for (int i = 0; i < n; i++)
        count += values[i] == bin;
    counts[bin] = count;
}

__global__ void count_letters(const unsigned char *text, int *counts, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        if (text[i] >= 'a' && text[i] <= 'z')
            atomicAdd(&counts[text[i] - 'a'], 1);
}
