// The compiler inlines a __device__ function.
//
// >>> a, b, c = operands(1000)
// >>> add[4, 256](a, b, c, 1000)
// >>> assert_equal(c, a + b)
__device__ float f(const float *a, const float *b, int i)
{
    return a[i] + b[i];
}

__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = f(a, b, i);
}
