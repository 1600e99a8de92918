// A fence orders nothing by itself, even between the lanes of one warp.
//
// >>> a, _, c = operands(32)
// >>> reverse[1, 32](a, c)
__global__ void reverse(const float *a, float *c)
{
    __shared__ float tile[32];
    tile[threadIdx.x] = a[threadIdx.x];
    __threadfence_block();
    c[threadIdx.x] = tile[31 - threadIdx.x];
}
