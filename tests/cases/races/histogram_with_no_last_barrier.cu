// The first warp reads the bins before the others have counted.
//
// >>> a, _, _ = operands(256, "i4")
// >>> count[1, 256](a, np.zeros(8, "i4"))
__global__ void count(const int *a, int *bins)
{
    __shared__ int own[8];
    int t = threadIdx.x;
    if (t < 8)
        own[t] = 0;
    __syncthreads();
    if (t >= 32)
        atomicAdd(&own[a[t] % 8], 1);
    if (t < 8)
        atomicAdd(&bins[t], own[t]);
}
