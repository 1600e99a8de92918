// A kernel calls memcpy.
//
// >>> a, b, c = operands(1000)
// >>> add[4, 256](a, b, c, 1000)
// >>> assert_equal(c, a + b)
__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        float x;
        memcpy(&x, a + i, 4);
        x += b[i];
        memcpy(c + i, &x, 4);
    }
}
