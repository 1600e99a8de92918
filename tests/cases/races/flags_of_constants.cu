// Threads may all store one constant to a flag. Two constants race, and so do computed values that
// happen to be equal.
//
// >>> a, _, _ = operands(64, "i4")
// >>> flag = np.zeros(1, "i4")
// >>> one[2, 32](a, flag)
// >>> two[1, 64](flag).ok, computed[1, 64](a, flag).ok
__global__ void one(const int *a, int *flag)
{
    if (a[threadIdx.x] > 50)
        *flag = 1;
}

__global__ void two(volatile int *flag)
{
    if (threadIdx.x < 32)
        *flag = 1;
    if (threadIdx.x == 63)
        *flag = 2;
}

__global__ void computed(const int *a, int *flag)
{
    *flag = a[threadIdx.x] > 0;
}
