// Each block waits for the one before it, whose threads have all written their sums by then.
//
// >>> a, _, c = operands((40, 64), "i4")
// >>> scan[40, 64](a, np.zeros(40, "i4"), c)
// >>> assert_equal(c, a.cumsum(0) + a[0, ::-1] * (np.arange(40) > 0)[:, None].cumsum(0))
__global__ void scan(const int *a, volatile int *is_done, volatile int *c)
{
    int t = threadIdx.x, i = blockIdx.x * 64 + t;
    if (blockIdx.x > 0 && t == 0)
        while (!is_done[blockIdx.x - 1])
            ;
    __syncthreads();
    c[i] = a[i] + (blockIdx.x > 0 ? c[i - 64] + c[63 - t] : 0);
    __threadfence();
    __syncthreads();
    if (t == 0)
        is_done[blockIdx.x] = 1;
}
