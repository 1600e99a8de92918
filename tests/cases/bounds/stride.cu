// The guard tests i, but the index is 2 * i.
//
// >>> a, _, c = operands(1000)
// >>> spread[4, 256](a, c, 1000)
__global__ void spread(const float *a, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[2 * i] = a[i];
}
