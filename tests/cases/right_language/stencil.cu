// Three threads read each element, which is no race.
//
// >>> a, _, _ = operands(1000)
// >>> c = np.zeros(998, "f4")
// >>> stencil[4, 256](a, c, 1000)
// >>> assert_equal(c, a[:-2] + a[1:-1] + a[2:])
__global__ void stencil(const float *a, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (0 < i && i < n - 1)
        c[i - 1] = a[i - 1] + a[i] + a[i + 1];
}
