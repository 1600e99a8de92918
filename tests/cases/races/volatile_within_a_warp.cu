// volatile orders nothing, even between the lanes of a warp.
//
// >>> a, _, c = operands(1000)
// >>> exchange[4, 256](a, c, 1000)
__global__ void exchange(const float *a, float *c, int n)
{
    __shared__ float s[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int t = threadIdx.x;
    s[t] = i < n ? a[i] : 0;
    c[i % n] = ((volatile float *)s)[t ^ 1];
}
