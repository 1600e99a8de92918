// A finding in the user's own __device__ function has that function's line.
//
// >>> a, _, c = operands(1000)
// >>> pick[1, 1](a, c, 1000)
__device__ float at(const float *p, int i)
{
    return p[i];
}

__global__ void pick(const float *a, float *c, int n)
{
    c[0] = at(a, n);
}
