// A counter is read or reset with no barrier on the other side of its atomics.
//
// >>> a, _, c = operands(32, "i4")
// >>> read_before[1, 32](np.zeros(1, "i4"), c)
// >>> as_an_index[1, 31](a, np.zeros(1, "i4"), c).ok, reset_after[1, 32](np.zeros(1, "i4"), c).ok
__global__ void read_before(int *count, int *c)
{
    int before = *count;
    atomicAdd(c + 1, 1);
    atomicAdd(count, 1);
    if (threadIdx.x == 31)
        *c = before;
}

__global__ void as_an_index(const int *a, int *count, int *c)
{
    atomicAdd(count, 1);
    c[threadIdx.x] = a[*count];
}

__global__ void reset_after(int *count, int *c)
{
    c[atomicAdd(count, 1)] = threadIdx.x;
    if (threadIdx.x == 31)
        *count = 0;
}
