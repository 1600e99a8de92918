// Some threads of each block wait at a barrier that the others skip.
//
// >>> a, b, c = operands(1000)
// >>> add[4, 256](a, b, c, 1000)
__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (threadIdx.x < 100)
        __syncthreads();
    if (i < n)
        c[i] = a[i] + b[i];
    __syncthreads();
}
