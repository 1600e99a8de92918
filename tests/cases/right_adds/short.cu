// The elements are of type short.
//
// >>> a, b, c = operands(1000, "i2")
// >>> add[4, 256](a, b, c, 1000)
// >>> assert_equal(c, a + b)
__global__ void add(const short *a, const short *b, short *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i] + b[i];
}
