// Each block sums pairs that are ever further apart, and adds its total with an atomic.
//
// >>> a, _, _ = operands(1000, whole=True)
// >>> c = np.zeros(1, "f4")
// >>> reduce[4, 256](a, c, 1000)
// >>> assert_equal(c, a.sum())
__global__ void reduce(const float *a, float *c, int n)
{
    __shared__ float s[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int t = threadIdx.x;
    s[t] = i < n ? a[i] : 0;
    for (int d = 1; d < 256; d *= 2) {
        __syncthreads();
        if (t % (2 * d) == 0)
            s[t] += s[t + d];
    }
    if (t == 0)
        atomicAdd(c, s[0]);
}
