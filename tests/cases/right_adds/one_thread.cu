// One thread adds every element.
//
// >>> a, b, c = operands(1000)
// >>> add[1, 1](a, b, c, 1000)
// >>> assert_equal(c, a + b)
__global__ void add(const float *a, const float *b, float *c, int n)
{
    for (int i = 0; i < n; i++)
        c[i] = a[i] + b[i];
}
