// Each half of a warp has its own __syncwarp(), and reads only from its own half.
//
// >>> a, _, c = operands(1024)
// >>> exchange[4, 256](a, c, 1024)
// >>> assert_equal(c, a[np.arange(1024) ^ 15])
__global__ void exchange(const float *a, float *c, int n)
{
    __shared__ float s[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int t = threadIdx.x;
    s[t] = i < n ? a[i] : 0;
    __syncwarp(t % 32 < 16 ? 0xffff : 0xffff0000);
    c[i] = s[t ^ 15];
}
