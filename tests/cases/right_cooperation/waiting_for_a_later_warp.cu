// The first warp spins on a flag that the second warp sets.
//
// >>> a, _, _ = operands(1000, "i4")
// >>> c = np.zeros(1, "i4")
// >>> pass_on[1, 64](a, c)
// >>> assert_equal(c, a[0])
__global__ void pass_on(const int *a, int *c)
{
    __shared__ volatile int ready, value;
    if (threadIdx.x == 0)
        ready = 0;
    __syncthreads();
    if (threadIdx.x == 63) {
        value = a[0];
        __threadfence_block();
        ready = 1;
    }
    if (threadIdx.x == 0) {
        while (!ready)
            ;
        __threadfence_block();
        *c = value;
    }
}
