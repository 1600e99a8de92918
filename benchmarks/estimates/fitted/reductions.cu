// Sums of an array, from one thread's loop to shuffles.

extern __shared__ float parts[];

__global__ void serial(const float *in, float *sum, int n)
{
    float total = 0;
    for (int i = 0; i < n; i++)
        total += in[i];
    *sum = total;
}

__global__ void serial_in_memory(const float *in, float *sum, int n)
{
    for (int i = 0; i < n; i++)
        *sum += in[i];
}

template <typename T>
__global__ void atomic(const T *in, T *sum, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        atomicAdd(sum, in[i]);
}

template <typename T>
__global__ void shared_atomic(const T *in, T *sums, int n)
{
    __shared__ T total;
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (threadIdx.x == 0)
        total = 0;
    __syncthreads();
    if (i < n)
        atomicAdd(&total, in[i]);
    __syncthreads();
    if (threadIdx.x == 0)
        sums[blockIdx.x] = total;
}

__global__ void interleaved(const float *in, float *sums, int n)
{
    unsigned t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    parts[t] = i < n ? in[i] : 0;
    __syncthreads();
    for (unsigned step = 1; step < blockDim.x; step *= 2) {
        if (t % (2 * step) == 0)
            parts[t] += parts[t + step];
        __syncthreads();
    }
    if (t == 0)
        sums[blockIdx.x] = parts[0];
}

__global__ void sequential(const float *in, float *sums, int n)
{
    unsigned t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    parts[t] = i < n ? in[i] : 0;
    __syncthreads();
    for (unsigned half = blockDim.x / 2; half; half /= 2) {
        if (t < half)
            parts[t] += parts[t + half];
        __syncthreads();
    }
    if (t == 0)
        sums[blockIdx.x] = parts[0];
}

__global__ void in_place(float *in, float *sums, int n)
{
    float *own = in + blockIdx.x * blockDim.x;
    for (unsigned half = blockDim.x / 2; half; half /= 2) {
        if (threadIdx.x < half)
            own[threadIdx.x] += own[threadIdx.x + half];
        __syncthreads();
    }
    if (threadIdx.x == 0)
        sums[blockIdx.x] = own[0];
}

__global__ void shuffles(const float *in, float *sum, int n)
{
    float total = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        total += in[i];
    for (int distance = 16; distance; distance /= 2)
        total += __shfl_down_sync(~0U, total, distance);
    if (threadIdx.x % 32 == 0)
        atomicAdd(sum, total);
}

__global__ void rows(const float *in, float *sums, int height, int width)
{
    int y = blockIdx.x * blockDim.x + threadIdx.x;
    float total = 0;
    for (int x = 0; x < width; x++)
        total += in[y * width + x];
    sums[y] = total;
}

__global__ void columns(const float *in, float *sums, int height, int width)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    float total = 0;
    for (int y = 0; y < height; y++)
        total += in[y * width + x];
    sums[x] = total;
}
