// Sums and maxima of arrays, and the means of a matrix's columns.

__global__ void atomic_squares(const float *in, float *total, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        atomicAdd(total, in[i] * in[i]);
}

// The remainder leaves a few active lanes in every warp.
__global__ void neighbour_pairs(const int *in, int *sums, int n)
{
    extern __shared__ int partial[];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    partial[t] = i < n ? in[i] : 0;
    for (int step = 1; step < blockDim.x; step *= 2) {
        __syncthreads();
        if (t % (2 * step) == 0)
            partial[t] += partial[t + step];
    }
    if (t == 0)
        sums[blockIdx.x] = partial[0];
}

// A block covers twice as many elements as it has threads.
__global__ void block_maxima(const float *in, float *maxima, int n)
{
    extern __shared__ float largest[];
    int t = threadIdx.x, i = 2 * blockIdx.x * blockDim.x + t;
    largest[t] = fmaxf(in[min(i, n - 1)], in[min(i + blockDim.x, n - 1)]);
    __syncthreads();
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        if (t < half)
            largest[t] = fmaxf(largest[t], largest[t + half]);
        __syncthreads();
    }
    if (t == 0)
        maxima[blockIdx.x] = largest[0];
}

__global__ void shuffled_dot(const float *a, const float *b, float *total, int n)
{
    float sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        sum += a[i] * b[i];
    for (int offset = 16; offset > 0; offset /= 2)
        sum += __shfl_down_sync(0xffffffff, sum, offset);
    if (threadIdx.x % 32 == 0)
        atomicAdd(total, sum);
}

__global__ void column_means(const float *in, float *means, int rows, int columns)
{
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    if (column >= columns)
        return;
    float sum = 0;
    for (int row = 0; row < rows; row++)
        sum += in[row * columns + column];
    means[column] = sum / rows;
}
