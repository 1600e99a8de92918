// A barrier does not wait for threads that have returned.
//
// >>> a, b, c = operands(1000)
// >>> add[4, 256](a, b, c, 1000)
// >>> assert_equal(c, a + b)
__global__ void add(const float *a, const float *b, float *c, int n)
{
    __shared__ float s[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    s[threadIdx.x ^ 1] = a[i ^ 1];
    __syncthreads();
    c[i] = s[threadIdx.x] + b[i];
}
