// Transposes of a square matrix.

__global__ void scatter(const float *in, float *out, int side)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < side && y < side)
        out[x * side + y] = in[y * side + x];
}

__global__ void gather(const float *in, float *out, int side)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < side && y < side)
        out[y * side + x] = in[x * side + y];
}

// A block is 32 threads wide, and loops down a tile of 32 rows.
template <int PADDING>
__global__ void tiled(const float *in, float *out, int side)
{
    __shared__ float tile[32][32 + PADDING];
    int left = 32 * blockIdx.x, top = 32 * blockIdx.y, x = threadIdx.x;
    for (int y = threadIdx.y; y < 32; y += blockDim.y)
        if (left + x < side && top + y < side)
            tile[y][x] = in[(top + y) * side + left + x];
    __syncthreads();
    for (int y = threadIdx.y; y < 32; y += blockDim.y)
        if (top + x < side && left + y < side)
            out[(left + y) * side + top + x] = tile[x][y];
}
