// CUDA's cos of floats is close to NumPy's.
//
// >>> a, _, c = operands(1000)
// >>> apply[4, 256](a, c, 1000)
// >>> assert_allclose(c, np.cos(a.astype("f8")), rtol=2e-6)
__global__ void apply(const float *a, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        float x = a[i];
        c[i] = cos(x);
    }
}
