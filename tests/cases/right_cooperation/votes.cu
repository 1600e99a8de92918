// Three votes of a warp and one of a block each give some digits of the result.
//
// >>> a, b, c = operands(1024, "i4")
// >>> vote[4, 256](a, b, c, 1024)
// >>> warps, blocks = a.reshape(-1, 32), a.reshape(-1, 256)
// >>> of_warps = (warps > 50).sum(1) + 100 * (warps > 98).any(1) + 1000 * (warps > 2).all(1)
// >>> assert_equal(c, of_warps.repeat(32) + 10000 * (blocks > 50).sum(1).repeat(256))
__global__ void vote(const int *a, const int *b, int *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    c[i] = __popc(__ballot_sync(~0u, a[i] > 50)) + 100 * __any_sync(~0u, a[i] > 98) +
           1000 * __all_sync(~0u, a[i] > 2) + 10000 * __syncthreads_count(a[i] > 50);
}
