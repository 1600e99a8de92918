// Each warp sums by shuffles, and adds its total with an atomic.
//
// >>> a, _, _ = operands(1000, whole=True)
// >>> c = np.zeros(1, "f4")
// >>> reduce[4, 256](a, c, 1000)
// >>> assert_equal(c, a.sum())
__global__ void reduce(const float *a, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float v = i < n ? a[i] : 0;
    for (int d = 16; d; d /= 2)
        v += __shfl_down_sync(~0u, v, d);
    if (i % 32 == 0)
        atomicAdd(c, v);
}
