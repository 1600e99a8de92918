// One array gives the indexes into another.
//
// >>> a, b, c = operands(1000, "i4")
// >>> gather[4, 256](a, b, c, 1000)
// >>> assert_equal(c, a[b * 9])
__global__ void gather(const int *a, const int *b, int *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[b[i] * 9];
}
