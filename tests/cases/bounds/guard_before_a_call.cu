// The guard is wrong, and the access is in a function that is not inlined.
//
// >>> a, b, c = operands(1000)
// >>> fill[4, 256](c, 1000)
__device__ __noinline__ void put(float *c, int i)
{
    c[i] = 1;
}

__global__ void fill(float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i <= n)
        put(c, i);
}
