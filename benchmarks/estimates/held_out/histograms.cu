// Histograms, counted with atomics in global memory or in each block's shared memory.

constexpr int BINS = 256;

__global__ void histogram_global(const unsigned char *in, int *bins, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        atomicAdd(&bins[in[i]], 1);
}

// Each thread counts its own run of neighbouring bytes.
__global__ void histogram_chunks(const unsigned char *in, int *bins, int n)
{
    int threads = gridDim.x * blockDim.x;
    int chunk = (n + threads - 1) / threads;
    int start = (blockIdx.x * blockDim.x + threadIdx.x) * chunk;
    for (int i = start; i < start + chunk && i < n; i++)
        atomicAdd(&bins[in[i]], 1);
}

__global__ void histogram_shared(const unsigned char *in, int *bins, int n)
{
    __shared__ int counts[BINS];
    for (int bin = threadIdx.x; bin < BINS; bin += blockDim.x)
        counts[bin] = 0;
    __syncthreads();

    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&counts[in[i]], 1);
    __syncthreads();

    for (int bin = threadIdx.x; bin < BINS; bin += blockDim.x)
        if (counts[bin] > 0)
            atomicAdd(&bins[bin], counts[bin]);
}

// Each value, from 0 to 1, adds its weight to one of `count` equal bins.
__global__ void histogram_weighted(const float *in, const float *weights, float *bins, int count,
                                   int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        int bin = min(int(in[i] * count), count - 1);
        atomicAdd(&bins[bin], weights[i]);
    }
}
