// The lanes of a warp lie down a column, which is right but slow.
//
// >>> a, b, c = operands(1000)
// >>> add[(1, 7), (32, 8)](a, b, c)
// >>> assert_equal(c, a + b)
__global__ void add(const float *a, const float *b, float *c)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 20 && y < 50)
        c[x * 50 + y] = a[x * 50 + y] + b[x * 50 + y];
}
