// Swapping x and y would coalesce the write of c, but no longer the read of a.
//
// >>> a, _, c = operands((64, 64))
// >>> transpose[(2, 8), (32, 8)](a, c)
__global__ void transpose(const float *a, float *c)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    c[x * 64 + y] = a[y * 64 + x];
}
