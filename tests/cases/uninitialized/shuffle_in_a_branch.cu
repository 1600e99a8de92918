// A shuffle is guarded as a round of a tree would be. The lanes that skip it have no return.
//
// >>> a, _, c = operands(32)
// >>> total[1, 32](a, c)
__global__ void total(const float *a, float *c)
{
    float sum = a[threadIdx.x];
    for (int step = 16; step; step /= 2)
        if (threadIdx.x < step)
            sum += __shfl_down_sync(0xffffffff, sum, step);
    if (threadIdx.x == 0)
        *c = sum;
}
