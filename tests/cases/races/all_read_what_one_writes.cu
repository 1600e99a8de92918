// Every thread reads the last element, which the last thread writes.
//
// >>> _, _, c = operands(1000)
// >>> fill[4, 256](c, 1000)
__global__ void fill(float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = c[n - 1] + 1;
}
