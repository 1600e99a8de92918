// CUDA's pow of doubles is close to NumPy's.
//
// >>> a, b, c = operands(1000, "f8")
// >>> apply[4, 256](a, b, c, 1000)
// >>> assert_allclose(c, a ** (b / 16), rtol=4e-15)
__global__ void apply(const double *a, const double *b, double *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        double x = a[i], y = b[i];
        c[i] = pow(x, y / 16);
    }
}
