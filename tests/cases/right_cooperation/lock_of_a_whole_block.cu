// One thread takes the lock for its block, and every thread runs both fences.
//
// >>> a, _, _ = operands((6, 64), "i4")
// >>> c = np.zeros(64, "i4")
// >>> sum[6, 64](a, np.zeros(1, "i4"), c)
// >>> assert_equal(c, a.sum(0))
__global__ void sum(const int *a, int *lock, int *c)
{
    while (threadIdx.x == 0 && atomicCAS(lock, 0, 1))
        ;
    __syncthreads();
    __threadfence();
    c[threadIdx.x] += a[blockIdx.x * 64 + threadIdx.x];
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0)
        atomicExch(lock, 0);
}
