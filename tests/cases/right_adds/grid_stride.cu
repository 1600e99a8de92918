// A grid-stride loop covers the arrays with a small grid.
//
// >>> a, b, c = operands(1000)
// >>> add[3, 64](a, b, c, 1000)
// >>> assert_equal(c, a + b)
__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (; i < n; i += gridDim.x * blockDim.x)
        c[i] = a[i] + b[i];
}
