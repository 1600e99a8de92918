// Nothing fetches `forgotten` or `in_place`. The kernels themselves use `scratch` and `between`.
float h[32];

__global__ void fill(float *c)
{
    c[threadIdx.x] = 1;
}

__global__ void twice(float *c)
{
    c[threadIdx.x] *= 2;
}

__global__ void reverse(const float *a, float *scratch, float *c)
{
    scratch[threadIdx.x] = a[threadIdx.x];
    __syncthreads();
    c[threadIdx.x] = scratch[31 - threadIdx.x];
}

int main()
{
    float *forgotten, *in_place, *between, *scratch, *result;
    cudaMalloc(&forgotten, sizeof h);
    cudaMalloc(&in_place, sizeof h);
    cudaMalloc(&between, sizeof h);
    cudaMalloc(&scratch, sizeof h);
    cudaMalloc(&result, sizeof h);
    fill<<<1, 32>>>(forgotten);
    cudaMemcpy(in_place, h, sizeof h, cudaMemcpyHostToDevice);
    for (int turn = 0; turn < 2; turn++)
        twice<<<1, 32>>>(in_place);

    fill<<<1, 32>>>(between);
    reverse<<<1, 32>>>(between, scratch, result);
    cudaMemcpy(h, result, sizeof h, cudaMemcpyDeviceToHost);
    twice<<<1, 32>>>(result); // as in a launch that is only timed
    cudaDeviceReset();
}
