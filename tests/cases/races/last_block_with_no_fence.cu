// With no fence before the atomic, the last block may not see the other blocks' parts.
//
// >>> _, _, c = operands(1000)
// >>> sum[4, 256](c)
__device__ int done;

__global__ void sum(float *c)
{
    if (threadIdx.x)
        return;
    c[1 + blockIdx.x] = 1;
    if (atomicAdd(&done, 1) == 3)
        c[0] = c[1] + c[2];
}
