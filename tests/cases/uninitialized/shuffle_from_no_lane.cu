// A shuffle reads from a lane that has returned, that the mask leaves out, or that does not exist.
// The maximum of these negative numbers would be 0.
//
// >>> a, _, c = operands(32)
// >>> returned[1, 32](-a, c, 20)
// >>> masked[1, 32](-a, c, 20)
// >>> returned[1, 20](-a, c, 20)
__device__ void maximum(float x, float *c, unsigned mask)
{
    for (int distance = 16; distance; distance /= 2)
        x = fmaxf(x, __shfl_down_sync(mask, x, distance));
    if (threadIdx.x == 0)
        *c = x;
}

__global__ void returned(const float *a, float *c, int n)
{
    if (threadIdx.x >= n)
        return;
    maximum(a[threadIdx.x], c, 0xffffffff);
}

__global__ void masked(const float *a, float *c, int n)
{
    unsigned mask = __ballot_sync(0xffffffff, threadIdx.x < n);
    if (threadIdx.x < n)
        maximum(a[threadIdx.x], c, mask);
}
