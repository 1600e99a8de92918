// The index is beyond all the shared memory that a block can have.
//
// >>> a, _, c = operands(1000)
// >>> copy[4, 256](a, c, 1000)
__global__ void copy(const float *a, float *c, int n)
{
    __shared__ float s[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int t = threadIdx.x;
    s[t] = i < n ? a[i] : 0;
    __syncthreads();
    if (i < 40)
        c[i] = s[t + 100 * n];
}
