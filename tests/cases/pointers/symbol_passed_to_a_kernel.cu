// The host passes a __device__ array by its name, which is not its address on the device.
__device__ float table[32];

__global__ void fill(float *c)
{
    c[threadIdx.x] = 1;
}

int main()
{
    fill<<<1, 32>>>(table);
    return cudaDeviceSynchronize() != cudaSuccess;
}
