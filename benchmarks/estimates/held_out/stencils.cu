// Stencils and convolutions in one and two dimensions. Values beyond an edge count as zero.

constexpr int RADIUS = 3;
constexpr int TILE = 16;
constexpr int MASK = 5;
constexpr int HALO = MASK / 2;

__constant__ float gaussian[MASK][MASK] = {
    {1, 4, 6, 4, 1}, {4, 16, 24, 16, 4}, {6, 24, 36, 24, 6}, {4, 16, 24, 16, 4}, {1, 4, 6, 4, 1},
};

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

// Shared memory holds a float for each thread, and RADIUS more on each side.
__global__ void window_sum_shared(const float *in, float *out, int n)
{
    extern __shared__ float window[];
    int t = threadIdx.x, size = blockDim.x;
    int i = blockIdx.x * size + t;
    window[t + RADIUS] = i < n ? in[i] : 0;
    if (t < RADIUS) {
        window[t] = i >= RADIUS ? in[i - RADIUS] : 0;
        window[t + RADIUS + size] = i + size < n ? in[i + size] : 0;
    }
    __syncthreads();

    float sum = 0;
    for (int j = 0; j <= 2 * RADIUS; j++)
        sum += window[t + j];
    if (i < n)
        out[i] = sum;
}

// One step of the heat equation, which leaves the border alone.
__global__ void jacobi(const float *in, float *out, int width, int height)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x > 0 && x < width - 1 && y > 0 && y < height - 1) {
        int i = y * width + x;
        out[i] = 0.25f * (in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
    }
}

__global__ void blur(const float *in, float *out, int width, int height)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    float sum = 0;
    for (int i = 0; i < MASK; i++)
        for (int j = 0; j < MASK; j++) {
            int row = y + i - HALO, col = x + j - HALO;
            if (row >= 0 && row < height && col >= 0 && col < width)
                sum += gaussian[i][j] * in[row * width + col];
        }
    out[y * width + x] = sum / 256;
}

// A block is TILE by TILE.
__global__ void blur_tiled(const float *in, float *out, int width, int height)
{
    constexpr int SIDE = TILE + 2 * HALO;
    __shared__ float tile[SIDE][SIDE];
    int left = blockIdx.x * TILE, top = blockIdx.y * TILE;
    for (int k = threadIdx.y * TILE + threadIdx.x; k < SIDE * SIDE; k += TILE * TILE) {
        int row = top + k / SIDE - HALO, col = left + k % SIDE - HALO;
        bool inside = row >= 0 && row < height && col >= 0 && col < width;
        tile[k / SIDE][k % SIDE] = inside ? in[row * width + col] : 0;
    }
    __syncthreads();

    float sum = 0;
    for (int i = 0; i < MASK; i++)
        for (int j = 0; j < MASK; j++)
            sum += gaussian[i][j] * tile[threadIdx.y + i][threadIdx.x + j];
    int x = left + threadIdx.x, y = top + threadIdx.y;
    if (x < width && y < height)
        out[y * width + x] = sum / 256;
}
