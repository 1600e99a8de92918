// The input sends a warp's threads to one bank. No padding would help with every input.
//
// >>> c = np.zeros(32, "i4")
// >>> scatter[1, 32](32 * np.arange(32, dtype="i4"), c)
__global__ void scatter(const int *a, int *c)
{
    __shared__ int s[32][32];
    int t = threadIdx.x;
    s[a[t] / 32][a[t] % 32] = t;
    __syncthreads();
    c[t] = s[0][0];
}
