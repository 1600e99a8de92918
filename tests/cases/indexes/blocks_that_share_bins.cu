// Every block adds to the same bins, so threadIdx.x is the right index. The atomic is missing.
//
// >>> a, _, _ = operands(256)
// >>> total[4, 64](a, np.zeros(64, "f4"))
__global__ void total(const float *a, float *bins)
{
    bins[threadIdx.x] += a[blockIdx.x * blockDim.x + threadIdx.x];
}
