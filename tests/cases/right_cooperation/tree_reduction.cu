// Each block sums its tile in shared memory, with half as many threads at each step.
//
// >>> a, _, _ = operands(1000, whole=True)
// >>> c = np.zeros(4, "f4")
// >>> reduce[4, 256](a, c, 1000)
// >>> assert_equal(c, np.add.reduceat(a, range(0, 1000, 256)))
__global__ void reduce(const float *a, float *c, int n)
{
    __shared__ float s[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int t = threadIdx.x;
    s[t] = i < n ? a[i] : 0;
    __syncthreads();
    for (int d = 128; d; d /= 2) {
        if (t < d)
            s[t] += s[t + d];
        __syncthreads();
    }
    if (t == 0)
        c[blockIdx.x] = s[0];
}
