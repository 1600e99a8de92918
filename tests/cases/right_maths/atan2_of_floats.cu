// CUDA's atan2 of floats is close to NumPy's.
//
// >>> a, b, c = operands(1000)
// >>> apply[4, 256](a, b, c, 1000)
// >>> assert_allclose(c, np.arctan2(a.astype("f8"), b), rtol=2e-6)
__global__ void apply(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        float x = a[i], y = b[i];
        c[i] = atan2(x, y);
    }
}
