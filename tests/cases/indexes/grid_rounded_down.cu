// A grid of n / 256 blocks leaves the last elements unwritten, which gets advice.
//
// >>> a, b, c = operands(1000)
// >>> add[3, 256](a, b, c, 1000)
// >>> (run.writes(c) == 0).sum()
__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i] + b[i];
}
