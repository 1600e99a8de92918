// Square roots and quotients are rounded correctly.
//
// >>> a, b, c = operands(1000)
// >>> root[4, 256](a, b, c, 1000)
// >>> assert_equal(c, np.sqrt(a) / b)
__global__ void root(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = sqrtf(a[i]) / b[i];
}
