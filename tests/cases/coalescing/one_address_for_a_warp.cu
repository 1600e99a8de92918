// A whole warp reads b[0]. That uses little of a sector, but gets no advice.
//
// >>> a, b, c = operands(1000)
// >>> add[4, 256](a, b, c, 1000)
__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i] + b[0];
}
