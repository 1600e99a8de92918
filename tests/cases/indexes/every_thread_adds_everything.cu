// Every thread runs the whole loop. The sums are right, but equal values still race.
//
// >>> a, b, c = operands(1000)
// >>> add[2, 32](a, b, c, 1000)
// >>> assert_equal(c, a + b)
// >>> assert_equal(run.writes(c), 64)
__global__ void add(const float *a, const float *b, float *c, int n)
{
    for (int i = 0; i < n; i++)
        c[i] = a[i] + b[i];
}
