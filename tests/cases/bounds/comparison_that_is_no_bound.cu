// The index is compared with a parameter, but not to keep it below that.
//
// >>> a, b, c = operands(1000)
// >>> fill[4, 256](c, 5000)
__global__ void fill(float *c, int skipped)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i != skipped)
        c[i] = 1;
}
