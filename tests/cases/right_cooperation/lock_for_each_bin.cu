// Each bin has its own lock, which a volatile store gives back.
//
// >>> a, _, _ = operands(512, "i4")
// >>> c = np.zeros(16, "i4")
// >>> count[4, 128](a, np.zeros(16, "i4"), c)
// >>> assert_equal(c, np.bincount(a % 16))
__global__ void count(const int *a, int *locks, int *c)
{
    int bin = a[blockIdx.x * blockDim.x + threadIdx.x] % 16;
    while (atomicCAS(&locks[bin], 0, 1))
        ;
    __threadfence();
    c[bin] += 1;
    __threadfence();
    ((volatile int *)locks)[bin] = 0;
}
