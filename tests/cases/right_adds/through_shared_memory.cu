// One operand passes through dynamic shared memory, from one thread to another.
//
// >>> a, b, c = operands(1000)
// >>> add[4, 256, 1024](a, b, c, 1000)
// >>> assert_equal(c, a + b)
__global__ void add(const float *a, const float *b, float *c, int n)
{
    extern __shared__ float s[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int t = threadIdx.x, j = i - t + 255 - t;
    s[255 - t] = j < n ? a[j] : 0;
    __syncthreads();
    if (i < n)
        c[i] = s[t] + b[i];
}
