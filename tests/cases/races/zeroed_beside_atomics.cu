// One thread zeroes a counter while the others add to it.
//
// >>> _, _, c = operands(1000)
// >>> count[4, 256](c)
__global__ void count(float *c)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i == 999)
        *c = 0;
    atomicAdd(c, 1);
}
