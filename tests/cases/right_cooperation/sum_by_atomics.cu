// Every thread adds to one element with an atomic.
//
// >>> a, _, _ = operands(1000, whole=True)
// >>> c = np.zeros(1, "f4")
// >>> reduce[4, 256](a, c, 1000)
// >>> assert_equal(c, a.sum())
__global__ void reduce(const float *a, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        atomicAdd(c, a[i]);
}
