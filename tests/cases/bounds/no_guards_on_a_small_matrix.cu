// A grid of 64 by 32 threads fills a matrix of 50 columns and 20 rows, with no guards.
//
// >>> _, _, c = operands(1000)
// >>> fill[(4, 2), (16, 16)](c)
__global__ void fill(float *c)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    c[y * 50 + x] = 1;
}
