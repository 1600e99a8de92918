// Transposes of matrices that are stored row by row.

__global__ void direct(const float *in, float *out, int rows, int columns)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < columns && y < rows)
        out[x * rows + y] = in[y * columns + x];
}

__global__ void thread_per_row(const float *in, float *out, int rows, int columns)
{
    int y = blockIdx.x * blockDim.x + threadIdx.x;
    if (y < rows)
        for (int x = 0; x < columns; x++)
            out[x * rows + y] = in[y * columns + x];
}

// A block is 32 threads wide and of any height. With no padding, a tile's column is in one bank.
template <int padding>
__global__ void tiled(const float *in, float *out, int rows, int columns)
{
    __shared__ float tile[32][32 + padding];
    int left = blockIdx.x * 32, top = blockIdx.y * 32, x = threadIdx.x;
    for (int y = threadIdx.y; y < 32; y += blockDim.y)
        if (top + y < rows && left + x < columns)
            tile[y][x] = in[(top + y) * columns + left + x];
    __syncthreads();
    for (int y = threadIdx.y; y < 32; y += blockDim.y)
        if (left + y < columns && top + x < rows)
            out[(left + y) * rows + top + x] = tile[x][y];
}

__global__ void in_place(double *matrix, int n)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (y < n && x < y) {
        double below = matrix[y * n + x];
        matrix[y * n + x] = matrix[x * n + y];
        matrix[x * n + y] = below;
    }
}
