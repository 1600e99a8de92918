// A local array of counts is never zeroed.
//
// >>> a, _, c = operands(8, "i4")
// >>> count[1, 1](a, c, 4)
__global__ void count(const int *a, int *c, int n)
{
    int counts[8];
#pragma unroll 1
    for (int k = 0; k < n; k++)
        counts[a[k] % 8] += 1;
    *c = counts[a[0] % 8];
}
