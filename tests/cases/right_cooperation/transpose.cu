// A matrix is transposed through a padded tile in shared memory.
//
// >>> a, _, c = operands(1000)
// >>> transpose[(2, 1), (32, 32)](a, c)
// >>> assert_equal(c, a.reshape(20, 50).T.ravel())
__global__ void transpose(const float *a, float *c)
{
    __shared__ float s[32][33];
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 50 && y < 20)
        s[threadIdx.y][threadIdx.x] = a[y * 50 + x];
    __syncthreads();
    x = blockIdx.y * 32 + threadIdx.x;
    y = blockIdx.x * 32 + threadIdx.y;
    if (x < 20 && y < 50)
        c[y * 20 + x] = s[threadIdx.x][threadIdx.y];
}
