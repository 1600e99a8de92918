// A shuffle does not order accesses to memory.
//
// >>> a, _, c = operands(1000)
// >>> exchange[4, 256](a, c, 1000)
__global__ void exchange(const float *a, float *c, int n)
{
    __shared__ float s[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int t = threadIdx.x;
    s[t] = i < n ? a[i] : 0;
    int u = __shfl_xor_sync(~0u, t, 1);
    if (i < n)
        c[i] = s[u];
}
