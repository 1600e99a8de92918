// CUDA's cos of doubles is close to NumPy's.
//
// >>> a, _, c = operands(1000, "f8")
// >>> apply[4, 256](a, c, 1000)
// >>> assert_allclose(c, np.cos(a), rtol=4e-15)
__global__ void apply(const double *a, double *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        double x = a[i];
        c[i] = cos(x);
    }
}
