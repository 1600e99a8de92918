// Each thread adds a float4, and the last one adds the three floats that are left.
//
// >>> a, b, c = operands(1003)
// >>> add[4, 256](a, b, c, 1003)
// >>> assert_equal(c, a + b)
__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (4 * i + 3 < n) {
        float4 x = ((const float4 *)a)[i], y = ((const float4 *)b)[i];
        ((float4 *)c)[i] = make_float4(x.x + y.x, x.y + y.y, x.z + y.z, x.w + y.w);
    } else
        for (int j = 4 * i; j < n; j++)
            c[j] = a[j] + b[j];
}
