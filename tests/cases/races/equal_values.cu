// Writes to one element race even if they all write the same value.
//
// >>> _, _, c = operands(1000)
// >>> set[4, 256](c, 1000)
__global__ void set(float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[0] = 1;
}
