// Each kernel leaves some elements alone, and a larger grid would not be better.
//
// >>> assert run.ok
const int N = 1026;
float h[4 * N];

__global__ void smooth(const float *a, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i > 0 && i < n - 1)
        c[i] = a[i - 1] + a[i + 1];
}

__global__ void smooth_the_inside(const float *a, float *c, int n)
{
    int i = 1 + blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i - 1] + a[i + 1];
}

__global__ void keep_even(float *list, int *count, int start, int n)
{
    int i = start + blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n && i % 2 == 0)
        list[atomicAdd(count, 1)] = i;
}

__global__ void step(float *c, int edge)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    c[i] = i < edge ? 0 : 1;
}

__global__ void grid_stride(float *c, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        c[i] = 1;
}

__global__ void eight_each(float *c, int n)
{
    int first = 8 * (blockIdx.x * blockDim.x + threadIdx.x);
    for (int i = first; i < first + 8 && i < n; i++)
        c[i] = 1;
}

__global__ void first_two_warps(float *c)
{
    if (threadIdx.x < 64)
        c[blockIdx.x * blockDim.x + threadIdx.x] = 1;
}

float *zeros(int count)
{
    float *d;
    cudaMalloc(&d, count * sizeof(float));
    cudaMemset(d, 0, count * sizeof(float));
    return d;
}

void fetch(float *d, int count)
{
    cudaMemcpy(h, d, count * sizeof(float), cudaMemcpyDeviceToHost);
    cudaFree(d);
}

int main()
{
    float *a = zeros(N), *c;
    smooth<<<5, 205>>>(a, c = zeros(N), N);
    fetch(c, N);
    smooth_the_inside<<<4, 256>>>(a, c = zeros(N), N);
    fetch(c, N);

    c = zeros(N);
    for (int start = 0; start < N; start += 400)
        keep_even<<<2, 200>>>(c, (int *)a, start, N);
    fetch(c, N);

    step<<<1, 256>>>(c = zeros(4 * N), 1000);
    fetch(c, 4 * N);
    grid_stride<<<1, 32>>>(c = zeros(4 * N), N);
    fetch(c, 4 * N);
    eight_each<<<1, 128>>>(c = zeros(4 * N), 1024);
    fetch(c, 4 * N);
    first_two_warps<<<4, 32>>>(c = zeros(4 * N));
    fetch(c, 4 * N);
    cudaFree(a);
}
