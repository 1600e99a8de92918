// Five atomics land past the end.
//
// >>> _, _, c = operands(1000)
// >>> count[4, 256](c, 1000)
__global__ void count(float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        atomicAdd(c + i + 5, 1);
}
