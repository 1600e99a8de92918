// The first thread reads the element before the first.
//
// >>> a, _, c = operands(1000)
// >>> shift[4, 256](a, c, 1000)
__global__ void shift(const float *a, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i - 1];
}
