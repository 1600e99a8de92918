// Atomics count into bins in global memory.
//
// >>> a, _, _ = operands(1000, "i4")
// >>> c = np.zeros(100, "i4")
// >>> histogram[4, 256](a, c, 1000)
// >>> assert_equal(c, np.bincount(a))
__global__ void histogram(const int *a, int *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        atomicAdd(c + a[i], 1);
}
