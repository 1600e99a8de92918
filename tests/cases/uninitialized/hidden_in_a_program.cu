// The optimiser hides each kernel's mistake. The first compiles to nothing at all.
__global__ void total(const int *a, int *c)
{
    int sum;
    for (int k = 0; k < 4; k++)
        sum += a[k];
    c[threadIdx.x] = sum;
}

__global__ void read_early(const int *a, int *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int x = a[i];
    if (i < n)
        c[i] = x;
}

__global__ void share(const int *a, int *c)
{
    __shared__ int x;
    x = a[threadIdx.x];
    c[threadIdx.x] = x;
}

__global__ void overrun(const int *a, int *c)
{
    int pair[2] = {};
    pair[2] = a[threadIdx.x];
    c[threadIdx.x] = pair[0];
}

__global__ void divide(const int *a, int *c)
{
    int count = 0;
    c[threadIdx.x] = a[threadIdx.x] / count;
}

__constant__ int first;

// This one is right, given the value that the host has put in `first`.
__global__ void shift(const int *a, int *c)
{
    __shared__ int x;
    if (threadIdx.x == 0)
        x = a[first - 50];
    __syncthreads();
    c[threadIdx.x] = x;
}

int main()
{
    const int n = 100, fifty = 50;
    int *a, *c;
    cudaMallocManaged(&a, n * sizeof(int));
    cudaMallocManaged(&c, n * sizeof(int));
    for (int i = 0; i < n; i++)
        a[i] = i;
    total<<<20000, n>>>(a, c); // so long that only one block runs again
    read_early<<<2, 64>>>(a, c, n);
    share<<<1, n>>>(a, c);
    overrun<<<1, n>>>(a, c);
    divide<<<1, n>>>(a, c);
    cudaMemcpyToSymbol(first, &fifty, sizeof fifty);
    shift<<<1, n>>>(a, c);
    cudaDeviceReset();
}
