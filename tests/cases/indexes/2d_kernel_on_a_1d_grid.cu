// On a 1D grid y is always 0, so only the first row is written.
//
// >>> a, b, c = operands((20, 50))
// >>> add[100, 10](a, b, c, 20, 50)
// >>> (run.writes(c) == 0).sum()
__global__ void add(const float *a, const float *b, float *c, int rows, int columns)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int i = y * columns + x;
    if (x < columns && y < rows)
        c[i] = a[i] + b[i];
}
