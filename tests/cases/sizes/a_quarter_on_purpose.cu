// Each copy back has n bytes of an array of n floats, and means to.
//
// >>> assert not run.findings
__global__ void fill(float *c)
{
    c[threadIdx.x] = 1;
}

float *filled(int count)
{
    float *d;
    cudaMalloc(&d, count * sizeof(float));
    fill<<<1, count>>>(d);
    return d;
}

int main()
{
    float whole[64], quarter[16], *d = filled(64);
    for (int i = 0; i < 4; i++)
        cudaMemcpy(whole + 16 * i, d + 16 * i, 64, cudaMemcpyDeviceToHost);

    cudaMemcpy(whole, filled(4), 4, cudaMemcpyDeviceToHost);
    cudaMemcpy(quarter, filled(64), 64, cudaMemcpyDeviceToHost);
    const size_t first_bytes = 16 * sizeof(float);
    cudaMemcpy(whole, filled(64), first_bytes, cudaMemcpyDeviceToHost);
    cudaDeviceReset();
}
