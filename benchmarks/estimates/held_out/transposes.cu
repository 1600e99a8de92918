// Transposing a matrix that has `height` rows of `width` elements.

constexpr int TILE = 32;

__global__ void transpose_naive(const float *in, float *out, int width, int height)
{
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < height && col < width)
        out[col * height + row] = in[row * width + col];
}

__global__ void transpose_row_per_thread(const float *in, float *out, int width, int height)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < height)
        for (int col = 0; col < width; col++)
            out[col * height + row] = in[row * width + col];
}

// A block is TILE by TILE. A column of the tile lies in one bank, so reading it conflicts.
__global__ void transpose_tiled(const float *in, float *out, int width, int height)
{
    __shared__ float tile[TILE][TILE];
    int x = blockIdx.x * TILE + threadIdx.x;
    int y = blockIdx.y * TILE + threadIdx.y;
    if (x < width && y < height)
        tile[threadIdx.y][threadIdx.x] = in[y * width + x];
    __syncthreads();

    x = blockIdx.y * TILE + threadIdx.x;
    y = blockIdx.x * TILE + threadIdx.y;
    if (x < height && y < width)
        out[y * height + x] = tile[threadIdx.x][threadIdx.y];
}

// A block is TILE wide and of any height. The tile's extra column avoids bank conflicts.
__global__ void transpose_padded(const float *in, float *out, int width, int height)
{
    __shared__ float tile[TILE][TILE + 1];
    int left = blockIdx.x * TILE, top = blockIdx.y * TILE;
    int x = threadIdx.x;
    for (int y = threadIdx.y; y < TILE; y += blockDim.y)
        if (left + x < width && top + y < height)
            tile[y][x] = in[(top + y) * width + left + x];
    __syncthreads();

    for (int y = threadIdx.y; y < TILE; y += blockDim.y)
        if (top + x < height && left + y < width)
            out[(left + y) * height + top + x] = tile[x][y];
}
