// With no guards on a 2D grid, spare rows overrun the matrix, and spare columns race with the start
// of the next row.
//
// >>> a, b, c = operands((1000, 1000))
// >>> add[(63, 63), (16, 16)](a, b, c, 1000, 1000)
// >>> assert_equal(c, a + b)
// >>> (run.writes(c) == 2).sum()
__global__ void add(const float *a, const float *b, float *c, int rows, int columns)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int i = y * columns + x;
    c[i] = a[i] + b[i];
}
