// Each thread adds four bytes with one SIMD intrinsic.
//
// >>> a, b, c = operands(1000, "u1")
// >>> add[4, 256](a, b, c, 1000)
// >>> assert_equal(c, a + b)
__global__ void add(const unsigned char *a, const unsigned char *b, unsigned char *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (4 * i < n)
        ((uint *)c)[i] = __vadd4(((uint *)a)[i], ((uint *)b)[i]);
}
