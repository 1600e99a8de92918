// Products of an m x k matrix with a k x n matrix or a vector. Matrices are stored row by row.

__global__ void naive(const float *a, const float *b, float *c, int m, int k, int n)
{
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= m || column >= n)
        return;
    float sum = 0;
    for (int i = 0; i < k; i++)
        sum += a[row * k + i] * b[i * n + column];
    c[row * n + column] = sum;
}

// Takes the row from x, and keeps the running sum in global memory.
__global__ void sum_in_memory(const float *a, const float *b, float *c, int m, int k, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    int column = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < m && column < n)
        for (int i = 0; i < k; i++)
            c[row * n + column] += a[row * k + i] * b[i * n + column];
}

// The block is square, and has a thread for each element of a tile.
__global__ void tiled(const float *a, const float *b, float *c, int m, int k, int n)
{
    extern __shared__ float tiles[];
    int side = blockDim.x, x = threadIdx.x, y = threadIdx.y;
    float *a_tile = tiles, *b_tile = tiles + side * side;
    int row = blockIdx.y * side + y, column = blockIdx.x * side + x;
    float sum = 0;
    for (int start = 0; start < k; start += side) {
        a_tile[y * side + x] = row < m && start + x < k ? a[row * k + start + x] : 0;
        b_tile[y * side + x] = start + y < k && column < n ? b[(start + y) * n + column] : 0;
        __syncthreads();
        for (int i = 0; i < side; i++)
            sum += a_tile[y * side + i] * b_tile[i * side + x];
        __syncthreads();
    }
    if (row < m && column < n)
        c[row * n + column] = sum;
}

// Each of 16 x 16 threads makes `per` x `per` elements. The sizes are multiples of 16 * per.
template <int per>
__global__ void register_blocked(const float *a, const float *b, float *c, int m, int k, int n)
{
    __shared__ float a_tile[16 * per][16], b_tile[16][16 * per];
    int x = threadIdx.x, y = threadIdx.y;
    int row = blockIdx.y * 16 * per + y, column = blockIdx.x * 16 * per + x;
    float sums[per][per] = {};
    for (int start = 0; start < k; start += 16) {
        for (int i = 0; i < per; i++) {
            a_tile[y + 16 * i][x] = a[(row + 16 * i) * k + start + x];
            b_tile[y][x + 16 * i] = b[(start + y) * n + column + 16 * i];
        }
        __syncthreads();
        for (int step = 0; step < 16; step++)
            for (int i = 0; i < per; i++)
                for (int j = 0; j < per; j++)
                    sums[i][j] += a_tile[y + 16 * i][step] * b_tile[step][x + 16 * j];
        __syncthreads();
    }
    for (int i = 0; i < per; i++)
        for (int j = 0; j < per; j++)
            c[(row + 16 * i) * n + column + 16 * j] = sums[i][j];
}

__global__ void thread_per_row(const float *a, const float *x, float *y, int m, int k)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= m)
        return;
    float sum = 0;
    for (int i = 0; i < k; i++)
        sum += a[row * k + i] * x[i];
    y[row] = sum;
}

__global__ void warp_per_row(const float *a, const float *x, float *y, int m, int k)
{
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
    if (row >= m)
        return;
    float sum = 0;
    for (int i = lane; i < k; i += 32)
        sum += a[row * k + i] * x[i];
    for (int mask = 16; mask > 0; mask /= 2)
        sum += __shfl_xor_sync(0xffffffff, sum, mask);
    if (lane == 0)
        y[row] = sum;
}
