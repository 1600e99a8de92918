// A tree in which each step gives an element to another thread, with no barrier between the steps.
//
// >>> a, _, c = operands(256)
// >>> total[1, 256](a, c)
__global__ void total(const float *a, float *c)
{
    __shared__ float sums[256];
    int t = threadIdx.x;
    sums[t] = a[t];
    __syncthreads();
    for (int d = 1; d < 256; d *= 2)
        if (2 * d * t < 256)
            sums[2 * d * t] += sums[2 * d * t + d];
    __syncthreads();
    c[t] = sums[0];
}
