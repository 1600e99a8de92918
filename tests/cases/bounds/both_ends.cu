// A stencil overruns both ends of one array, which is one finding.
//
// >>> a, _, c = operands(1000)
// >>> stencil[4, 256](a, c, 1000)
__global__ void stencil(const float *a, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i - 1] + a[i + 1];
}
