// Each thread adds seven consecutive elements.
//
// >>> a, b, c = operands(1000)
// >>> add[4, 256](a, b, c, 1000)
// >>> assert_equal(c, a + b)
__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (int j = 7 * i; j < min(7 * i + 7, n); j++)
        c[j] = a[j] + b[j];
}
