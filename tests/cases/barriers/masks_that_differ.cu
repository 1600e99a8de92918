// Lanes that meet must pass the same mask, to the same kind of shuffle. Two halves that keep apart
// are right.
//
// >>> a, _, c = operands(32)
// >>> masks[1, 32](a, c, 0xffffffff)
// >>> masks[1, 32](a, c, 0xffff0000)
// >>> kinds[1, 32](a, c)
__global__ void masks(const float *a, float *c, unsigned upper)
{
    int t = threadIdx.x;
    c[t] = __shfl_xor_sync(t < 16 ? 0xffff : upper, a[t], 1);
}

__global__ void kinds(const float *a, float *c)
{
    int t = threadIdx.x;
    if (t % 2)
        c[t] = __shfl_up_sync(0xffffffff, a[t], 1);
    else
        c[t] = __shfl_down_sync(0xffffffff, a[t], 1);
}
