// A matrix product loads its operands into shared memory, a tile at a time.
//
// >>> a, b, c = operands(2304, whole=True)
// >>> multiply[(3, 3), (16, 16)](a, b, c)
// >>> assert_equal(c, (a.reshape(48, 48) @ b.reshape(48, 48)).ravel())
__global__ void multiply(const float *a, const float *b, float *c)
{
    __shared__ float s[16][16], u[16][16];
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int tx = threadIdx.x, ty = threadIdx.y;
    float sum = 0;
    for (int at = 0; at < 48; at += 16) {
        s[ty][tx] = a[y * 48 + at + tx];
        u[ty][tx] = b[(at + ty) * 48 + x];
        __syncthreads();
        for (int k = 0; k < 16; k++)
            sum += s[ty][k] * u[k][tx];
        __syncthreads();
    }
    c[y * 48 + x] = sum;
}
