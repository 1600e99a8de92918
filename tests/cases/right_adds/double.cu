// The elements are of type double.
//
// >>> a, b, c = operands(1000, "f8")
// >>> add[4, 256](a, b, c, 1000)
// >>> assert_equal(c, a + b)
__global__ void add(const double *a, const double *b, double *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i] + b[i];
}
