// Each thread walks along its own row, so each lane of a warp needs a sector of its own.
//
// >>> a, b, c = operands(4096)
// >>> add[1, 64](a, b, c)
// >>> [(x.line, x.argument, x.access) for x in run.memory]
// >>> {(x.requests, x.sectors, x.bytes) for x in run.memory}
__global__ void add(const float *a, const float *b, float *c)
{
    for (int i = 64 * threadIdx.x; i < 64 * threadIdx.x + 64; i++)
        c[i] = a[i] + b[i];
}
