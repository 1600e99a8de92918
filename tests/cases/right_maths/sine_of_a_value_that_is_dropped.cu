// The threads past n take the sine of what nobody wrote. sinf branches on it, and it is then
// dropped.
//
// >>> a, _, c = operands(32)
// >>> sine[1, 32](a, c, 20)
// >>> assert_allclose(c[:20], np.sin(a[19::-1]), rtol=1e-6)
__global__ void sine(const float *a, float *c, int n)
{
    __shared__ float angles[32], sines[32];
    int t = threadIdx.x;
    if (t < n)
        angles[t] = a[t];
    __syncthreads();
    sines[t] = sinf(angles[t]);
    __syncthreads();
    if (t < n)
        c[t] = sines[n - 1 - t];
}
