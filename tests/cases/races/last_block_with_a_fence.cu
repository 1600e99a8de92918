// Each block releases its part with a fence and an atomic, and the last one sums them. That gets
// only advice.
//
// >>> _, _, c = operands(1000)
// >>> sum[4, 256](c)
__device__ int done;

__global__ void sum(float *c)
{
    if (threadIdx.x)
        return;
    c[1 + blockIdx.x] = 1;
    __threadfence();
    if (atomicAdd(&done, 1) == 3)
        c[0] = c[1] + c[2] + c[3] + c[4];
}
