// One thread zeroes a counter before a barrier, which does not hold up the other blocks.
//
// >>> _, _, c = operands(1000)
// >>> count[4, 256](c)
__global__ void count(float *c)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i == 0)
        *c = 0;
    __syncthreads();
    atomicAdd(c, 1);
}
