// Products of square matrices, whose side is a multiple of the block's.

template <typename T>
__global__ void naive(const T *a, const T *b, T *c, int n)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    T total = 0;
    for (int k = 0; k < n; k++)
        total += a[y * n + k] * b[k * n + x];
    c[y * n + x] = total;
}

__global__ void swapped(const float *a, const float *b, float *c, int n)
{
    int y = blockIdx.x * blockDim.x + threadIdx.x, x = blockIdx.y * blockDim.y + threadIdx.y;
    float total = 0;
    for (int k = 0; k < n; k++)
        total += a[y * n + k] * b[k * n + x];
    c[y * n + x] = total;
}

__global__ void in_memory(const float *a, const float *b, float *c, int n)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    for (int k = 0; k < n; k++)
        c[y * n + x] += a[y * n + k] * b[k * n + x];
}

template <int SIDE>
__global__ void tiled(const float *a, const float *b, float *c, int n)
{
    __shared__ float a_tile[SIDE][SIDE], b_tile[SIDE][SIDE];
    int tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x * SIDE + tx, y = blockIdx.y * SIDE + ty;
    float total = 0;
    for (int start = 0; start < n; start += SIDE) {
        a_tile[ty][tx] = a[y * n + start + tx];
        b_tile[ty][tx] = b[(start + ty) * n + x];
        __syncthreads();
        for (int k = 0; k < SIDE; k++)
            total += a_tile[ty][k] * b_tile[k][tx];
        __syncthreads();
    }
    c[y * n + x] = total;
}
