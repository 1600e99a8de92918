// Threads read each other's elements of a shared tile, with no barrier after the writes.
//
// >>> a, _, c = operands(1000)
// >>> reverse[4, 256](a, c, 1000)
__global__ void reverse(const float *a, float *c, int n)
{
    __shared__ float s[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int t = threadIdx.x;
    s[t] = i < n ? a[i] : 0;
    if (i < n)
        c[i] = s[255 - t];
}
