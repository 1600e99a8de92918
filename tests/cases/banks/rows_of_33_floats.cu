// A tile is read down its columns. With rows of 33 floats, a column is spread over all the banks.
//
// >>> a, _, c = operands(1024)
// >>> transpose[1, (32, 32)](a, c)
__global__ void transpose(const float *a, float *c)
{
    __shared__ float s[32][33];
    int x = threadIdx.x, y = threadIdx.y;
    s[y][x] = a[y * 32 + x];
    __syncthreads();
    c[y * 32 + x] = s[x][y];
}
