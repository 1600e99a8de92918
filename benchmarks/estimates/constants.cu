// Kernels that each do one kind of work, so that their times give the model's constants.

__global__ void nothing() {}

__global__ void copy(const float4 *in, float4 *out)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[i];
}

// Each load needs the one before, and is of a new line. The array holds zeros.
__global__ void chase(const int *zeros, int *out, int steps)
{
    int i = 0;
#pragma unroll 1
    for (int step = 0; step < steps; step++)
        i += 1056 + zeros[i];
    *out = i;
}

// Each lane reads a line of its own. All 32 words are in one bank, so a request takes 32
// wavefronts. The array's size decides whether the lines come from the L1 or from the L2 cache.
__global__ void read_lines(const float *in, float *out, int steps, unsigned size)
{
    unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned i = 32 * (thread % 32 + thread / 32 * 2654435761U);
    float total = 0;
#pragma unroll 8
    for (int step = 0; step < steps; step++)
        total += in[(i + step * 32 * 4099) & (size - 1)];
    out[thread] = total;
}

__global__ void multiply_add(float *values, int steps)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = values[i];
#pragma unroll 128
    for (int step = 0; step < steps; step++)
        x = x * x - 0.5f;
    values[i] = x;
}

// The compiler cannot see that the indexes are all 0, so it does not combine a warp's atomics.
__global__ void count(const int *zeros, int *bins)
{
    atomicAdd(&bins[zeros[blockIdx.x * blockDim.x + threadIdx.x]], 1);
}
