// Atomics on doubles make five sums, and the old values that they return are used.
//
// >>> a, _, _ = operands(1000, "f8", whole=True)
// >>> c = np.zeros(5, "f8")
// >>> reduce[4, 256](a, c, 1000)
// >>> assert_equal(c, a.reshape(-1, 5).sum(axis=0))
__global__ void reduce(const double *a, double *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        if (atomicAdd(c + i % 5, a[i]) < 0)
            c[0] = 0;
    }
}
