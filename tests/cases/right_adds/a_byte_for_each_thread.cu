// Four threads write the four bytes of one element, which is no race.
//
// >>> a, b, c = operands(256, "u4")
// >>> add[4, 256](a, b, c)
// >>> assert_equal(c, a + b)
__global__ void add(const unsigned *a, const unsigned *b, unsigned *c)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    ((char *)c)[i] = ((char *)a)[i] + ((char *)b)[i];
}
