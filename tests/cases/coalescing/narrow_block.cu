// The index is right, but a block is so narrow that a warp spans 16 rows.
//
// >>> a, _, c = operands((64, 64))
// >>> copy[(32, 1), (2, 64)](a, c)
// >>> copy[(2, 16), (32, 4)](a, c)
__global__ void copy(const float *a, float *c)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    c[y * 64 + x] = a[y * 64 + x];
}
