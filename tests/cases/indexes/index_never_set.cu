// The compiler warns of an index that is never set. What the kernel then does is undefined, so only
// the warning is shown.
//
// >>> a, b, c = operands(1000)
// >>> (warning,) = (x for x in add[4, 256](a, b, c, 1000).findings if x.kind == "compiler")
// >>> warning
// >>> warning.error
__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i;
    if (i < n)
        c[i] = a[i] + b[i];
}
