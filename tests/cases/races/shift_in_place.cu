// Each thread reads the element that the next thread writes. Some pairs are in different blocks, so
// a barrier would not help.
//
// >>> _, _, c = operands(1000)
// >>> shift[4, 256](c, 1000)
__global__ void shift(float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i + 1 < n)
        c[i] = c[i + 1];
}
