// The index takes the number of rows for the length of a row. A square matrix hides that.
//
// >>> a, b, c = operands((20, 50))
// >>> add[(4, 2), (16, 16)](a, b, c, 20, 50)
// >>> (run.writes(c) == 0).sum()
// >>> a, b, c = operands((20, 20))
// >>> add[(2, 2), (16, 16)](a, b, c, 20, 20)
__global__ void add(const float *a, const float *b, float *c, int rows, int columns)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int i = y * rows + x;
    if (x < columns && y < rows)
        c[i] = a[i] + b[i];
}
