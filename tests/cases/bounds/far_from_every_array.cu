// However far an index is from its array, up to 2^60 elements, it never reaches another array.
//
// >>> a, b, c = operands(1000)
// >>> reach[1, 1](a, b, c, 10)
// >>> runs = [reach[1, 1](a, b, c, bits) for bits in range(10, 62, 2)]
// >>> {x.kind for run in runs for x in run.findings if x.error}
// >>> {run.ok for run in runs}
// >>> {tuple(x.out_of_bounds for x in run.thread(0, 0)) for run in runs}
__global__ void reach(const float *a, const float *b, float *c, int bits)
{
    c[0] = a[1L << bits] + b[-(1L << bits)] + b[1L << bits];
}
