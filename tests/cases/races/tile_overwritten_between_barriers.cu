// A tile is read and then overwritten between the same two barriers.
//
// >>> a, _, c = operands(1000)
// >>> reverse[4, 256](a, c, 1000)
__global__ void reverse(const float *a, float *c, int n)
{
    __shared__ float s[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int t = threadIdx.x;
    s[t] = i < n ? a[i] : 0;
    __syncthreads();
    float v = s[255 - t];
    s[t] = v * 2;
    __syncthreads();
    if (i < n)
        c[i] = s[t ^ 64];
}
