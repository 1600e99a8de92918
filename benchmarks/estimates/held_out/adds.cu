// Sums of two arrays, with the work shared among the threads in different ways.

__global__ void block_per_element(const float *a, const float *b, float *c)
{
    c[blockIdx.x] = a[blockIdx.x] + b[blockIdx.x];
}

__global__ void one_block(const int *a, const int *b, int *c, int n)
{
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        c[i] = a[i] + b[i];
}

__global__ void grid_stride_in_place(const float *x, float *y, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        y[i] += x[i];
}

__global__ void chunk_per_thread(const float *a, const float *b, float *c, int n, int chunk)
{
    int first = (blockIdx.x * blockDim.x + threadIdx.x) * chunk;
    int last = min(first + chunk, n);
    for (int i = first; i < last; i++)
        c[i] = a[i] + b[i];
}

__device__ float4 operator+(float4 a, float4 b)
{
    return make_float4(a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w);
}

template <typename T>
__global__ void add(const T *a, const T *b, T *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i] + b[i];
}

// Takes the row from x, so the lanes of a warp are a whole row apart.
__global__ void matrix_x_as_row(const float *a, const float *b, float *c, int rows, int columns)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    int column = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < rows && column < columns)
        c[row * columns + column] = a[row * columns + column] + b[row * columns + column];
}

__global__ void cube(const float *a, const float *b, float *c, int n)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x < n && y < n && z < n) {
        int i = (z * n + y) * n + x;
        c[i] = a[i] + b[i];
    }
}
