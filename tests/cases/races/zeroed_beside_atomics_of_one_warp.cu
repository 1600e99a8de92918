// One thread zeroes a counter while its own warp adds to it. Lanes need not run in step.
//
// >>> _, _, c = operands(1000)
// >>> count[4, 256](c)
__global__ void count(float *c)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i == 0)
        *c = 0;
    if (i < 32)
        atomicAdd(c, 1);
}
