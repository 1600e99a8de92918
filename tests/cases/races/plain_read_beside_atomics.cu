// A plain read beside atomics is often meant, so it gets only advice.
//
// >>> a, _, c = operands(1000)
// >>> maximum[4, 256](a, c, 1000)
__global__ void maximum(const float *a, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n && a[i] > *c)
        atomicExch(c, a[i]);
}
