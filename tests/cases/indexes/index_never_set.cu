// The compiler warns of an index that is never set. What the kernel then does is undefined, so only
// the finding from that warning is shown.
//
// >>> a, b, c = operands(1000)
// >>> [x for x in add[4, 256](a, b, c, 1000).findings if x.threads is None and x.error]
__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i;
    if (i < n)
        c[i] = a[i] + b[i];
}
