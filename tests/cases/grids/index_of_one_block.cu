// The index is only threadIdx.x, and the block is smaller than the bound.
float h[2000];

__global__ void fill_rows(float *m, int columns)
{
    if (threadIdx.x < columns)
        m[blockIdx.x * columns + threadIdx.x] = 1;
}

__global__ void fill(float *c, int n)
{
    if (threadIdx.x < n)
        c[threadIdx.x] = 1;
}

int main()
{
    float *matrix, *vector;
    cudaMalloc(&matrix, sizeof h);
    fill_rows<<<20, 64>>>(matrix, 100);
    cudaMemcpy(h, matrix, sizeof h, cudaMemcpyDeviceToHost);

    cudaMalloc(&vector, sizeof h);
    fill<<<1, 1024>>>(vector, 2000);
    cudaMemcpy(h, vector, sizeof h, cudaMemcpyDeviceToHost);
    cudaDeviceReset();
}
