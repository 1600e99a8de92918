// The blocks meet at a counter, twice in each round, and pass their values on in between.
//
// >>> a, _, c = operands(256, "i4")
// >>> rotate[8, 32](a, np.zeros(1, "i4"), c)
// >>> assert_equal(c, np.roll(a, -3 * 40))
__device__ void meet(int *arrivals, int meeting)
{
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        atomicAdd(arrivals, 1);
        while (atomicAdd(arrivals, 0) < meeting * gridDim.x)
            ;
        __threadfence();
    }
    __syncthreads();
}

__global__ void rotate(const int *a, int *arrivals, int *c)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    c[i] = a[i];
    for (int round = 0; round < 3; round++) {
        meet(arrivals, 2 * round + 1);
        int next = c[(i + 40) % 256];
        meet(arrivals, 2 * round + 2);
        c[i] = next;
    }
}
