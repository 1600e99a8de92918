// Each warp sums its part of a shared tile, with __syncwarp() between the steps.
//
// >>> a, _, _ = operands(1000, whole=True)
// >>> c = np.zeros(32, "f4")
// >>> reduce[4, 256](a, c, 1000)
// >>> assert_equal(c, np.add.reduceat(a, range(0, 1000, 32)))
__global__ void reduce(const float *a, float *c, int n)
{
    __shared__ float s[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int t = threadIdx.x;
    s[t] = i < n ? a[i] : 0;
    __syncwarp();
    for (int d = 16; d; d /= 2) {
        if (t % 32 < d)
            s[t] += s[t + d];
        __syncwarp();
    }
    if (t % 32 == 0)
        c[i / 32] = s[t];
}
