// Each block makes its prefix sums in shared memory, with two barriers at each step.
//
// >>> a, _, c = operands(1024, whole=True)
// >>> scan[4, 256](a, c, 1024)
// >>> assert_equal(c, a.reshape(-1, 256).cumsum(axis=1).ravel())
__global__ void scan(const float *a, float *c, int n)
{
    __shared__ float s[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int t = threadIdx.x;
    s[t] = i < n ? a[i] : 0;
    for (int d = 1; d < 256; d *= 2) {
        __syncthreads();
        float v = t >= d ? s[t - d] : 0;
        __syncthreads();
        s[t] += v;
    }
    c[i] = s[t];
}
