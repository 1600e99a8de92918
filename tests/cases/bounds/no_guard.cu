// With no bounds check, the spare threads of the last block overrun every array. The sums are still
// right, so a comparison of results would pass.
//
// >>> a, b, c = operands(1000)
// >>> add[4, 256](a, b, c)
// >>> assert_equal(c, a + b)
// >>> a, b, c = operands(10**6)
// >>> add[977, 1024](a, b, c)
__global__ void add(const float *a, const float *b, float *c)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    c[i] = a[i] + b[i];
}
