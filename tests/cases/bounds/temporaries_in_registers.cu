// The optimiser keeps both temporaries in registers, which hides an overrun and a race.
//
// >>> a, b, c = operands(64)
// >>> add[1, 64](a, b, c)
// >>> assert_equal(c, a + b)
__global__ void add(const float *a, const float *b, float *c)
{
    __shared__ float x;
    float y[1];
    x = a[threadIdx.x];
    y[1] = b[threadIdx.x];
    c[threadIdx.x] = x + y[1];
}
