// A barrier inside a guard, and inside a reduction's condition. The threads that skip it end.
//
// >>> a, _, c = operands(64, whole=True)
// >>> in_a_guard[1, 64](a, c, 40)
// >>> in_a_reduction[1, 64](a, c)
// >>> assert_equal(c[0], a.sum())
__global__ void in_a_guard(const float *a, float *c, int n)
{
    __shared__ float tile[64];
    int t = threadIdx.x;
    if (t < n) {
        tile[t] = a[t];
        __syncthreads();
        c[t] = tile[n - 1 - t];
    }
}

__global__ void in_a_reduction(const float *a, float *c)
{
    __shared__ float tile[64];
    int t = threadIdx.x;
    tile[t] = a[t];
    __syncthreads();
#pragma unroll 1
    for (int half = 32; half; half /= 2)
        if (t < half) {
            tile[t] += tile[t + half];
            __syncthreads();
        }
    if (t == 0)
        *c = tile[0];
}
