// A function that is not inlined takes and returns a struct.
//
// >>> a, b, c = operands(1000)
// >>> subtract[4, 256](a, b, c, 1000)
// >>> assert_equal(c, b - a)
struct P {
    float x, y;
    int i;
};

__device__ __noinline__ P swap(P p)
{
    return {p.y, p.x, p.i};
}

__global__ void subtract(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        P p = swap({a[i], b[i], i});
        c[p.i] = p.x - p.y;
    }
}
