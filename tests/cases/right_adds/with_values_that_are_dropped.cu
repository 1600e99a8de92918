// Spare threads compute with shared memory that nothing wrote, and a struct has padding. A build
// with -G branches on the one and copies the other, and neither is a mistake.
//
// >>> a, b, c = operands(1000)
// >>> add[4, 256](a, b, np.zeros(2000, "f4"), c, 1000)
// >>> assert_equal(c, a + b)
struct Tagged {
    char tag;
    float value;
};

__global__ void add(const float *a, const float *b, float *tagged, float *c, int n)
{
    __shared__ float s[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        s[threadIdx.x] = a[i] + b[i];
    __syncthreads();
    float sum = s[threadIdx.x];
    Tagged result;
    result.tag = 's';
    result.value = sum > 0 ? sum : 0;
    if (i < n) {
        ((Tagged *)tagged)[i] = result;
        c[i] = result.value;
    }
}
