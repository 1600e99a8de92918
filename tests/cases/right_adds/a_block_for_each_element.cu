// Each element has a block of one thread.
//
// >>> a, b, c = operands(1000)
// >>> add[1000, 1](a, b, c)
// >>> assert_equal(c, a + b)
__global__ void add(const float *a, const float *b, float *c)
{
    c[blockIdx.x] = a[blockIdx.x] + b[blockIdx.x];
}
