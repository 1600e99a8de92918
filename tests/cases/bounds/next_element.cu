// The last thread reads the element after the last.
//
// >>> a, _, c = operands(1000)
// >>> shift[4, 256](a, c, 1000)
__global__ void shift(const float *a, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i + 1];
}
