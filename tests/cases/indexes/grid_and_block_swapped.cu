// The block is given first. That is only slow until the number of blocks passes 1,024.
//
// >>> _, _, c = operands(400_000)
// >>> fill[256, 1563](c, 400_000)
// >>> fill[1563, 256](c, 400_000)
__global__ void fill(float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = 1;
}
