// Each thread makes one element of a matrix product.
//
// >>> a, b, c = operands(2304, whole=True)
// >>> multiply[(3, 3), (16, 16)](a, b, c)
// >>> assert_equal(c, (a.reshape(48, 48) @ b.reshape(48, 48)).ravel())
__global__ void multiply(const float *a, const float *b, float *c)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0;
    for (int k = 0; k < 48; k++)
        sum += a[y * 48 + k] * b[k * 48 + x];
    c[y * 48 + x] = sum;
}
