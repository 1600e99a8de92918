// A ballot gives the mask for a shuffle that the spare threads skip.
//
// >>> a, _, c = operands(1000)
// >>> exchange[4, 256](a, c, 1000)
// >>> assert_equal(c, a[np.arange(1000) ^ 1])
__global__ void exchange(const float *a, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned mask = __ballot_sync(~0u, i < n);
    if (i < n)
        c[i] = __shfl_xor_sync(mask, a[i], 1);
}
