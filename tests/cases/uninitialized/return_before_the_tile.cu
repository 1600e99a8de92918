// The threads past n return, and so never fill their part of the tile.
//
// >>> a, _, c = operands(20)
// >>> share[1, 32](a, c, 20)
__global__ void share(const float *a, float *c, int n)
{
    __shared__ float tile[32];
    int t = threadIdx.x;
    if (t >= n)
        return;
    tile[t] = a[t];
    __syncthreads();
    c[t] = tile[31 - t];
}
