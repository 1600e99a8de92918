// Each thread walks down its own column, so a warp's 32 floats lie in 4 sectors.
//
// >>> a, b, c = operands(4096)
// >>> add[1, 64](a, b, c, 4096)
// >>> [(x.line, x.argument, x.access) for x in run.memory]
// >>> {(x.requests, x.sectors, x.bytes) for x in run.memory}
__global__ void add(const float *a, const float *b, float *c, int n)
{
    for (int i = threadIdx.x; i < n; i += 64)
        c[i] = a[i] + b[i];
}
