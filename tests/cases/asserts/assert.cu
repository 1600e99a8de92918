// The spare threads of the last block fail an assert, and go no further.
//
// >>> a, b, c = operands(1000)
// >>> add[4, 256](a, b, c, 1000)
__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    assert(i < n);
    c[i] = a[i] + b[i];
}
