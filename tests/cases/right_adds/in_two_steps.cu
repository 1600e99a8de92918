// A thread writes its element, and then reads it back to add to it.
//
// >>> a, b, c = operands(1000)
// >>> add[4, 256](a, b, c, 1000)
// >>> assert_equal(c, a + b)
__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        volatile float *v = c;
        v[i] = a[i];
        v[i] += b[i];
    }
}
