// Each block waits until the sum before it is there, and then reads it again. That needs no fence.
//
// >>> a, _, c = operands(16, "i4")
// >>> scan[16, 1](a, c)
// >>> assert_equal(c, a.cumsum())
__global__ void scan(const int *a, volatile int *c)
{
    int i = blockIdx.x;
    while (i > 0 && c[i - 1] == 0)
        ;
    c[i] = a[i] + (i > 0 ? c[i - 1] : 0);
}
