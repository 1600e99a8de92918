// Short grids that are harder to see: in sums, late in a loop, and behind the host's own update.
__global__ void series(float *total, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        atomicAdd(total, 1.0f / (i + 1));
}

__global__ void sum_blocks(const float *a, float *sums, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    __shared__ float tile[64];
    tile[threadIdx.x] = i < n ? a[i] : 0;
    for (int half = 32; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            tile[threadIdx.x] += tile[threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        sums[blockIdx.x] = tile[0];
}

__global__ void fill(float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = 2;
}

int main()
{
    const int n = 200;
    float h[n] = {}, *total, *a, *sums, *swept, *halved;
    cudaMallocManaged(&total, sizeof(float));
    series<<<n / 64, 64>>>(total, n);

    cudaMalloc(&a, sizeof h);
    cudaMalloc(&sums, 1 << 20);
    cudaMemcpy(a, h, sizeof h, cudaMemcpyHostToDevice);
    sum_blocks<<<n / 64, 64>>>(a, sums, n);
    cudaMemcpy(h, sums, 3 * sizeof(float), cudaMemcpyDeviceToHost);
    sum_blocks<<<4, 64>>>(a, sums, n);

    for (int size = 70; size <= n; size += 65) { // only the last result is fetched
        cudaMalloc(&swept, size * sizeof(float));
        fill<<<size / 64, 64>>>(swept, size);
    }
    cudaMemcpy(h, swept, sizeof h, cudaMemcpyDeviceToHost);

    cudaMallocManaged(&halved, sizeof h);
    fill<<<n / 64, 64>>>(halved, n);
    cudaDeviceSynchronize();
    for (int i = 0; i < n; i++)
        halved[i] /= 2;
    cudaDeviceReset();
}
