// Adding two vectors or matrices, with the work shared among the threads in different ways.

__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i] + b[i];
}

__global__ void add_grid_stride(const float *a, const float *b, float *c, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        c[i] = a[i] + b[i];
}

// Each thread adds its own run of neighbouring elements, so a warp's accesses are far apart.
__global__ void add_chunks(const float *a, const float *b, float *c, int n, int chunk)
{
    int start = (blockIdx.x * blockDim.x + threadIdx.x) * chunk;
    int end = min(start + chunk, n);
    for (int i = start; i < end; i++)
        c[i] = a[i] + b[i];
}

__global__ void add_float4(const float4 *a, const float4 *b, float4 *c, int vectors)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < vectors) {
        float4 x = a[i], y = b[i];
        c[i] = make_float4(x.x + y.x, x.y + y.y, x.z + y.z, x.w + y.w);
    }
}

__global__ void add_on_one_thread(const float *a, const float *b, float *c, int n)
{
    for (int i = 0; i < n; i++)
        c[i] = a[i] + b[i];
}

__global__ void add_double_matrices(const double *a, const double *b, double *c, int width,
                                    int height)
{
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < height && col < width) {
        int i = row * width + col;
        c[i] = a[i] + b[i];
    }
}
