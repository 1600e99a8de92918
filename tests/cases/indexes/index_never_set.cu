// An index is never set. What the kernel then does is undefined and depends on the compiler, so
// only the kind of the finding on that line is shown.
//
// >>> a, b, c = operands(1000)
// >>> [(x.kind, x.error) for x in add[4, 256](a, b, c, 1000).findings if x.line == 9]
__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i;
    if (i < n)
        c[i] = a[i] + b[i];
}
