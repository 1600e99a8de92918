// Each warp sums doubles, which are shuffled in two halves.
//
// >>> a, _, _ = operands(1000, "f8", whole=True)
// >>> c = np.zeros(32, "f8")
// >>> reduce[4, 256](a, c, 1000)
// >>> assert_equal(c, np.add.reduceat(a, range(0, 1000, 32)))
__global__ void reduce(const double *a, double *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    double v = i < n ? a[i] : 0;
    for (int d = 16; d; d /= 2)
        v += __shfl_down_sync(~0u, v, d);
    if (i % 32 == 0)
        c[i / 32] = v;
}
