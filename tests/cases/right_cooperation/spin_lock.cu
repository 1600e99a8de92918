// Threads take turns under a spin lock, with a fence on each side of the sum.
//
// >>> a, b, _ = operands(1000, "i4")
// >>> c = np.zeros(1, "i4")
// >>> reduce[4, 256](a, b, c, 1000)
// >>> assert_equal(c, a.sum())
__device__ int lock;

__global__ void reduce(const int *a, const int *b, int *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        while (atomicCAS(&lock, 0, 1))
            ;
        __threadfence();
        *(volatile int *)c += a[i];
        __threadfence();
        atomicExch(&lock, 0);
    }
}
