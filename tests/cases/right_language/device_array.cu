// One operand passes through a __device__ array.
//
// >>> a, b, c = operands(1000)
// >>> add[4, 256](a, b, c, 1000)
// >>> assert_equal(c, a + b)
__device__ volatile float scratch[1000];

__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        scratch[i] = a[i];
        __threadfence();
        c[i] = scratch[i] + b[i];
    }
}
