// Even and odd lanes call different functions, through a table of pointers.
//
// >>> a, b, c = operands(1000)
// >>> apply[4, 256](a, b, c, 1000)
// >>> assert_equal(c, np.where(np.arange(1000) % 2, a * b, a + b))
__device__ float f(float a, float b)
{
    return a + b;
}

__device__ float g(float a, float b)
{
    return a * b;
}

__device__ float (*table[])(float, float) = {f, g};

__global__ void apply(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = table[i % 2](a[i], b[i]);
}
