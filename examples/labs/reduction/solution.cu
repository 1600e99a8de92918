// Adds the n elements of x to *total: a tree in each block, and then one atomic for the block.

#define BLOCK 256

__global__ void reduce(const float *x, float *total, int n)
{
    __shared__ float sums[BLOCK];
    int t = threadIdx.x, i = blockIdx.x * BLOCK + t;

    sums[t] = i < n ? x[i] : 0;
    for (int stride = BLOCK / 2; stride > 0; stride /= 2) {
        __syncthreads();
        // The threads that still work are neighbours, so whole warps drop out.
        if (t < stride)
            sums[t] += sums[t + stride];
    }
    if (t == 0)
        atomicAdd(total, sums[0]);
}
