// The functions that round to whole numbers are exact, and so is fmodf.
//
// >>> a, b, c = operands(1000)
// >>> round_each_way[4, 256](a, b, c, 1000)
// >>> assert_equal(c, np.floor(a) + np.ceil(b) + np.rint(a) + np.fmod(a, b))
__global__ void round_each_way(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = floorf(a[i]) + ceilf(b[i]) + rintf(a[i]) + fmodf(a[i], b[i]);
}
