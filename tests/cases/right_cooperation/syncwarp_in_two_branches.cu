// Two calls of __syncwarp() in different branches wait for each other.
//
// >>> a, b, c = operands(1024)
// >>> exchange[4, 256](a, b, c, 1024)
// >>> i = np.arange(1024)
// >>> assert_equal(c, a[i ^ 1] + b * (i % 2 == 0))
__global__ void exchange(const float *a, const float *b, float *c, int n)
{
    __shared__ float s[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int t = threadIdx.x;
    s[t] = i < n ? a[i] : 0;
    if (t % 2) {
        __syncwarp();
        c[i] = s[t - 1];
    } else {
        float x = b[i];
        __syncwarp();
        c[i] = s[t + 1] + x;
    }
}
