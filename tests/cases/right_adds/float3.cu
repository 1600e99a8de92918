// Each thread adds a float3, which is loaded as three floats.
//
// >>> a, b, c = operands(999)
// >>> add[4, 256](a, b, c, 999)
// >>> assert_equal(c, a + b)
__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (3 * i >= n)
        return;
    float3 x = ((const float3 *)a)[i], y = ((const float3 *)b)[i];
    ((float3 *)c)[i] = {x.x + y.x, x.y + y.y, x.z + y.z};
}
