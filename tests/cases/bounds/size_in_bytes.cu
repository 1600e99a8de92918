// The guard is right, but n is given in bytes.
//
// >>> a, b, c = operands(1000)
// >>> add[16, 256](a, b, c, 4000)
__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i] + b[i];
}
