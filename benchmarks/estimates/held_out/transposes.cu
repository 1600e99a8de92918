// Transposes of an n x n matrix, directly and through a tile in shared memory.

constexpr int TILE = 32;

__global__ void transpose_row_per_thread(const float *in, float *out, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < n)
        for (int col = 0; col < n; col++)
            out[col * n + row] = in[row * n + col];
}

__global__ void transpose_naive(const float *in, float *out, int n)
{
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < n && col < n)
        out[col * n + row] = in[row * n + col];
}

__global__ void transpose_in_place(float *matrix, int n)
{
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < n && col < row) {
        float below = matrix[row * n + col];
        matrix[row * n + col] = matrix[col * n + row];
        matrix[col * n + row] = below;
    }
}

// A block is TILE threads wide. With no padding, a column of the tile lies in one bank.
template <int PADDING>
__global__ void transpose_tiled(const float *in, float *out, int n)
{
    __shared__ float tile[TILE][TILE + PADDING];
    int left = blockIdx.x * TILE, top = blockIdx.y * TILE, x = threadIdx.x;
    for (int y = threadIdx.y; y < TILE; y += blockDim.y)
        if (top + y < n && left + x < n)
            tile[y][x] = in[(top + y) * n + left + x];
    __syncthreads();
    for (int y = threadIdx.y; y < TILE; y += blockDim.y)
        if (left + y < n && top + x < n)
            out[(left + y) * n + top + x] = tile[x][y];
}
