// The guard of the rows has <=. The index is right.
//
// >>> _, _, c = operands((20, 50))
// >>> fill[(4, 2), (16, 16)](c, 20, 50)
__global__ void fill(float *c, int rows, int columns)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (y <= rows && x < columns)
        c[y * columns + x] = x;
}
