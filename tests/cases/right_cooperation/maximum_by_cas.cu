// Each thread tries atomicCAS until its maximum is stored.
//
// >>> a, _, _ = operands(1000, "i4")
// >>> c = np.zeros(1, "i4")
// >>> maximum[4, 256](a, c, 1000)
// >>> assert_equal(c, a.max())
__global__ void maximum(const int *a, int *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        int old = *c, seen;
        do {
            seen = old;
            old = atomicCAS(c, seen, max(seen, a[i]));
        } while (old != seen);
    }
}
