// CUDA's sin of doubles is close to NumPy's, even for large arguments.
//
// >>> a, _, c = operands(1000, "f8")
// >>> apply[4, 256](a, c, 1000)
// >>> assert_allclose(c, np.sin(a * 65536), rtol=4e-15)
__global__ void apply(const double *a, double *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        double x = a[i];
        c[i] = sin(x * 65536);
    }
}
