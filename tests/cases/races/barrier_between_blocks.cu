// __syncthreads() orders the threads of one block, and the element comes from another.
//
// >>> _, _, c = operands(1000)
// >>> fill[4, 256](c, 1000)
__global__ void fill(float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = 1;
    __syncthreads();
    if (i == 0)
        c[0] = c[n - 1];
}
