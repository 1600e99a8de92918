// Each thread adds a double2.
//
// >>> a, b, c = operands(1000, "f8")
// >>> add[4, 256](a, b, c, 1000)
// >>> assert_equal(c, a + b)
__global__ void add(const double *a, const double *b, double *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (2 * i >= n)
        return;
    double2 x = ((const double2 *)a)[i], y = ((const double2 *)b)[i];
    ((double2 *)c)[i] = {x.x + y.x, x.y + y.y};
}
