// An array that is smaller than a sector gets no advice.
//
// >>> a, b, c = operands(3)
// >>> add[1, 32](a, b, c, 3)
__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i] + b[i];
}
