// Stencils on a line and on an n x n image, in which each output depends on its neighbours.

constexpr int RADIUS = 4;

__constant__ float binomial[5] = {0.0625f, 0.25f, 0.375f, 0.25f, 0.0625f};

__global__ void window_sum(const float *in, float *out, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    float sum = 0;
    for (int j = i - RADIUS; j <= i + RADIUS; j++)
        if (j >= 0 && j < n)
            sum += in[j];
    out[i] = sum;
}

// Shared memory holds the block's elements, and RADIUS more on each side.
__global__ void window_sum_shared(const float *in, float *out, int n)
{
    extern __shared__ float window[];
    int start = blockIdx.x * blockDim.x, t = threadIdx.x;
    for (int k = t; k < blockDim.x + 2 * RADIUS; k += blockDim.x) {
        int j = start + k - RADIUS;
        window[k] = j >= 0 && j < n ? in[j] : 0;
    }
    __syncthreads();
    float sum = 0;
    for (int k = 0; k <= 2 * RADIUS; k++)
        sum += window[t + k];
    if (start + t < n)
        out[start + t] = sum;
}

__global__ void jacobi_step(const double *in, double *out, int n)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int i = y * n + x;
    if (x > 0 && x < n - 1 && y > 0 && y < n - 1)
        out[i] = 0.25 * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
}

__global__ void gaussian_blur(const float *in, float *out, int n)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n || y >= n)
        return;
    float sum = 0;
    for (int dy = -2; dy <= 2; dy++)
        for (int dx = -2; dx <= 2; dx++) {
            int row = min(max(y + dy, 0), n - 1), col = min(max(x + dx, 0), n - 1);
            sum += binomial[dy + 2] * binomial[dx + 2] * in[row * n + col];
        }
    out[y * n + x] = sum;
}

__global__ void box_blur(const unsigned char *in, unsigned char *out, int n, int radius)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n || y >= n)
        return;
    int sum = 0, count = 0;
    for (int row = y - radius; row <= y + radius; row++)
        for (int col = x - radius; col <= x + radius; col++)
            if (row >= 0 && row < n && col >= 0 && col < n) {
                sum += in[row * n + col];
                count++;
            }
    out[y * n + x] = sum / count;
}
