// A product and a sum are each rounded, since the right kernels are compiled with --fmad=false.
//
// >>> a, b, c = operands(1000)
// >>> saxpy[4, 256](a, b, c, 1000)
// >>> assert_equal(c, np.float32(2.5) * a + b)
__global__ void saxpy(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = 2.5f * a[i] + b[i];
}
