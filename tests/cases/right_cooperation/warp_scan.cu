// Each warp makes its prefix sums by shuffles.
//
// >>> a, _, c = operands(1024, "i4")
// >>> scan[4, 256](a, c)
// >>> assert_equal(c, a.reshape(-1, 32).cumsum(axis=1).ravel())
__global__ void scan(const int *a, int *c)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int v = a[i];
    for (int d = 1; d < 32; d *= 2) {
        int up = __shfl_up_sync(~0u, v, d);
        if (i % 32 >= d)
            v += up;
    }
    c[i] = v;
}
