// The index takes the number of rows for the length of a row, so it leaves a tall matrix. Both
// guards are right.
//
// >>> _, _, c = operands((50, 20))
// >>> fill[(2, 4), (16, 16)](c, 50, 20)
__global__ void fill(float *c, int rows, int columns)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (y < rows && x < columns)
        c[y * rows + x] = x;
}
