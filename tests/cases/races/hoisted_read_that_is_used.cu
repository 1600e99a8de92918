// With no barrier, thread 0 adds up the tile. The compiler loads each element ahead of k < n, and
// the second warp has not written its half by then.
//
// >>> a, _, c = operands(64)
// >>> sum[1, 64](a, c, 64)
// >>> sum[1, 64](a, c, 1)
__global__ void sum(const float *a, float *c, int n)
{
    __shared__ float tile[64];
    tile[threadIdx.x] = a[threadIdx.x];
    if (threadIdx.x)
        return;
    float total = 0;
    for (int k = 0; k < 64; k++)
        total += k < n ? tile[k] : 0;
    *c = total;
}
