// Each thread adds four elements, but the guard tests only the first of them.
//
// >>> a, b, c = operands(1001)
// >>> add[1, 256](a, b, c, 1001)
// >>> (run.writes(c) == 0).sum()
__global__ void add(const float *a, const float *b, float *c, int n)
{
    int t = threadIdx.x;
    if (4 * t < n)
        for (int i = 4 * t; i < 4 * t + 4; i++)
            c[i] = a[i] + b[i];
}
