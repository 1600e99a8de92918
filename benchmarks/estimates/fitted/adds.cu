// Vector and matrix adds, in the styles that a first course tries.

__global__ void one_each(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i] + b[i];
}

template <typename T>
__global__ void typed(const T *a, const T *b, T *c, int n)
{
    size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i] + b[i];
}

__global__ void four_each(const float4 *a, const float4 *b, float4 *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n / 4) {
        float4 x = a[i], y = b[i];
        c[i] = {x.x + y.x, x.y + y.y, x.z + y.z, x.w + y.w};
    }
}

__global__ void serial(const float *a, const float *b, float *c, int n)
{
    for (int i = 0; i < n; i++)
        c[i] = a[i] + b[i];
}

__global__ void grid_stride(const float *a, const float *b, float *c, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        c[i] = a[i] + b[i];
}

__global__ void restricted(const float *__restrict__ a, const float *__restrict__ b,
                           float *__restrict__ c, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        c[i] = a[i] + b[i];
}

__global__ void chunks(const float *a, const float *b, float *c, int n, int each)
{
    int first = (blockIdx.x * blockDim.x + threadIdx.x) * each;
    for (int i = first; i < min(first + each, n); i++)
        c[i] = a[i] + b[i];
}

__global__ void strided(const float *a, const float *b, float *c, int n, int stride)
{
    int i = (blockIdx.x * blockDim.x + threadIdx.x) * stride;
    if (i < n)
        c[i] = a[i] + b[i];
}

__global__ void along_rows(const float *a, const float *b, float *c, int side)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < side && y < side)
        c[y * side + x] = a[y * side + x] + b[y * side + x];
}

__global__ void down_columns(const float *a, const float *b, float *c, int side)
{
    int y = blockIdx.x * blockDim.x + threadIdx.x, x = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < side && y < side)
        c[y * side + x] = a[y * side + x] + b[y * side + x];
}

__global__ void column_each(const float *a, const float *b, float *c, int side)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    for (int y = 0; y < side && x < side; y++)
        c[y * side + x] = a[y * side + x] + b[y * side + x];
}
