// Each block counts into bins in shared memory, and then adds them to the global bins.
//
// >>> a, _, _ = operands(1000, "i4")
// >>> c = np.zeros(100, "i4")
// >>> histogram[4, 256](a, c, 1000)
// >>> assert_equal(c, np.bincount(a, minlength=100))
__global__ void histogram(const int *a, int *c, int n)
{
    __shared__ int bins[100];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int t = threadIdx.x;
    if (t < 100)
        bins[t] = 0;
    __syncthreads();
    if (i < n)
        atomicAdd(bins + a[i], 1);
    __syncthreads();
    if (t < 100)
        atomicAdd(c + t, bins[t]);
}
