// Reductions of an array. Results start at zero, and a block's size is a power of two.

__global__ void sum_atomic(const float *in, float *total, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        atomicAdd(total, in[i]);
}

// One sum for each block. The working threads are spread out, so the warps diverge.
__global__ void sum_interleaved(const float *in, float *sums, int n)
{
    extern __shared__ float partial[];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    partial[t] = i < n ? in[i] : 0;
    __syncthreads();
    for (int step = 1; step < blockDim.x; step *= 2) {
        if (t % (2 * step) == 0)
            partial[t] += partial[t + step];
        __syncthreads();
    }
    if (t == 0)
        sums[blockIdx.x] = partial[0];
}

// One sum for each block. The working threads are neighbours, so whole warps rest.
__global__ void sum_sequential(const float *in, float *sums, int n)
{
    extern __shared__ float partial[];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    partial[t] = i < n ? in[i] : 0;
    __syncthreads();
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        if (t < half)
            partial[t] += partial[t + half];
        __syncthreads();
    }
    if (t == 0)
        sums[blockIdx.x] = partial[0];
}

__global__ void max_shuffle(const int *in, int *largest, int n)
{
    int best = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        best = max(best, in[i]);
    for (int offset = 16; offset > 0; offset /= 2)
        best = max(best, __shfl_down_sync(0xffffffff, best, offset));
    if (threadIdx.x % 32 == 0)
        atomicMax(largest, best);
}

// A dot product in which the first thread of each block adds up all of the block's products.
__global__ void dot_first_thread(const float *a, const float *b, float *total, int n)
{
    extern __shared__ float products[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    products[threadIdx.x] = i < n ? a[i] * b[i] : 0;
    __syncthreads();
    if (threadIdx.x == 0) {
        float sum = 0;
        for (int k = 0; k < blockDim.x; k++)
            sum += products[k];
        atomicAdd(total, sum);
    }
}
