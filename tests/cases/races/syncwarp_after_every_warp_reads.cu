// Every warp reads s[0], and __syncwarp() orders only the first warp's reads before the write.
//
// >>> a, _, c = operands(1000)
// >>> broadcast[4, 256](a, c, 1000)
__global__ void broadcast(const float *a, float *c, int n)
{
    __shared__ float s[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int t = threadIdx.x;
    s[t] = i < n ? a[i] : 0;
    __syncthreads();
    float v = s[0];
    __syncwarp();
    if (t == 0)
        s[0] = v + 1;
    if (i < n)
        c[i] = v;
}
