// Each block sorts its tile in shared memory.
//
// >>> a, _, c = operands(1024)
// >>> sort[4, 256](a, c, 1024)
// >>> assert_equal(c, np.sort(a.reshape(-1, 256)).ravel())
__global__ void sort(const float *a, float *c, int n)
{
    __shared__ float s[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int t = threadIdx.x;
    s[t] = i < n ? a[i] : 0;
    __syncthreads();
    for (int k = 2; k <= 256; k *= 2)
        for (int j = k / 2; j; j /= 2) {
            int u = t ^ j;
            if (u > t && (s[t] > s[u]) == !(t & k)) {
                float x = s[t];
                s[t] = s[u];
                s[u] = x;
            }
            __syncthreads();
        }
    c[i] = s[t];
}
