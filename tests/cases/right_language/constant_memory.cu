// A __constant__ array has initial values.
//
// >>> a, _, c = operands(1000)
// >>> weigh[4, 256](a, c, 1000)
// >>> assert_equal(c, a * np.resize(np.float32([0.5, 2, -3]), 1000))
__constant__ float weights[] = {0.5f, 2, -3};

__global__ void weigh(const float *a, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i] * weights[i % 3];
}
