// One load reads shared, global or local memory, depending on the lane.
//
// >>> a, b, c = operands(1000)
// >>> add[4, 256](a, b, c, 1000)
// >>> assert_equal(c, a + b)
__device__ __noinline__ float get(const float *p)
{
    return *p;
}

__global__ void add(const float *a, const float *b, float *c, int n)
{
    __shared__ float s[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int t = threadIdx.x;
    s[t] = i < n ? a[i] : 0;
    float own = i < n ? a[i] : 0;
    if (i < n)
        c[i] = get(i % 3 == 0 ? s + t : i % 3 == 1 ? a + i : &own) + b[i];
}
