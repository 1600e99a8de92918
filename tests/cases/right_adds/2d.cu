// A 2D grid adds matrices of 20 rows and 50 columns.
//
// >>> a, b, c = operands(1000)
// >>> add[(4, 2), (16, 16)](a, b, c)
// >>> assert_equal(c, a + b)
__global__ void add(const float *a, const float *b, float *c)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 50 && y < 20)
        c[y * 50 + x] = a[y * 50 + x] + b[y * 50 + x];
}
