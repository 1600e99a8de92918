// A tile is overwritten with no barrier after its reads.
//
// >>> a, _, _ = operands(1000)
// >>> reverse[4, 256](a, 1000)
__global__ void reverse(const float *a, int n)
{
    __shared__ float s[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int t = threadIdx.x;
    s[t] = i < n ? a[i] : 0;
    __syncthreads();
    float v = s[255 - t];
    s[t] = v + 1;
}
