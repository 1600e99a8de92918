// A shuffle's mask names the whole warp, but only half of the warp calls it.
//
// >>> a, _, c = operands(1000)
// >>> shift[1, 32](a, c)
__global__ void shift(const float *a, float *c)
{
    float v = a[threadIdx.x];
    if (threadIdx.x < 16)
        v = __shfl_down_sync(~0u, v, 1);
    __syncthreads();
    c[threadIdx.x] = v;
}
