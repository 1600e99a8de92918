// One array is passed twice, so the reads of a race with the writes of c.
//
// >>> a, _, _ = operands(1000)
// >>> reverse[4, 256](a, a, 1000)
__global__ void reverse(const float *a, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[n - 1 - i];
}
