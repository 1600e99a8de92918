// Stencils in one, two and three dimensions, with and without shared tiles and constant masks.

__constant__ float taps[9] = {0.02f, 0.06f, 0.12f, 0.18f, 0.24f, 0.18f, 0.12f, 0.06f, 0.02f};
__constant__ float gaussian[5][5] = {
    {1, 4, 7, 4, 1}, {4, 16, 26, 16, 4}, {7, 26, 41, 26, 7}, {4, 16, 26, 16, 4}, {1, 4, 7, 4, 1}};

__device__ int clamped(int i, int n)
{
    return min(max(i, 0), n - 1);
}

__global__ void moving_average(const float *in, float *out, int n, int radius)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    float sum = 0;
    for (int j = -radius; j <= radius; j++)
        sum += in[clamped(i + j, n)];
    out[i] = sum / (2 * radius + 1);
}

// The window holds the block's elements and four more on each side.
__global__ void shared_filter(const float *in, float *out, int n)
{
    extern __shared__ float window[];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    window[t + 4] = i < n ? in[i] : 0;
    if (t < 4) {
        window[t] = i >= 4 ? in[i - 4] : 0;
        window[t + 4 + blockDim.x] = i + blockDim.x < n ? in[i + blockDim.x] : 0;
    }
    __syncthreads();
    float sum = 0;
    for (int j = 0; j < 9; j++)
        sum += taps[j] * window[t + j];
    if (i < n)
        out[i] = sum;
}

__global__ void jacobi(const double *in, double *out, int n)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int i = y * n + x;
    if (x > 0 && x < n - 1 && y > 0 && y < n - 1)
        out[i] = 0.25 * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
}

// The tile holds the block's pixels and two more on each side.
__global__ void tiled_gaussian(const float *in, float *out, int height, int width)
{
    extern __shared__ float tile[];
    int left = blockIdx.x * blockDim.x, top = blockIdx.y * blockDim.y, pitch = blockDim.x + 4;
    for (int y = threadIdx.y; y < blockDim.y + 4; y += blockDim.y)
        for (int x = threadIdx.x; x < pitch; x += blockDim.x)
            tile[y * pitch + x] =
                in[clamped(top + y - 2, height) * width + clamped(left + x - 2, width)];
    __syncthreads();
    int x = left + threadIdx.x, y = top + threadIdx.y;
    if (x >= width || y >= height)
        return;
    float sum = 0;
    for (int i = 0; i < 5; i++)
        for (int j = 0; j < 5; j++)
            sum += gaussian[i][j] * tile[(threadIdx.y + i) * pitch + threadIdx.x + j];
    out[y * width + x] = sum / 273;
}

__global__ void box_blur(const unsigned char *in, unsigned char *out, int height, int width,
                         int radius)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    int sum = 0, count = 0;
    for (int row = y - radius; row <= y + radius; row++)
        for (int column = x - radius; column <= x + radius; column++)
            if (row >= 0 && row < height && column >= 0 && column < width) {
                sum += in[row * width + column];
                count++;
            }
    out[y * width + x] = sum / count;
}

__global__ void heat_3d(const float *in, float *out, int n)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x < 1 || y < 1 || z < 1 || x > n - 2 || y > n - 2 || z > n - 2)
        return;
    int i = (z * n + y) * n + x;
    float around = in[i - 1] + in[i + 1] + in[i - n] + in[i + n] + in[i - n * n] + in[i + n * n];
    out[i] = 0.4f * in[i] + 0.1f * around;
}
