// n equals the array's size in bytes, but no guard uses it, so it is not named as the cause.
//
// >>> _, _, c = operands(1000)
// >>> fill[4, 256](c, 4000)
__global__ void fill(float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    c[i] = n;
}
