// A 3D grid adds cubes of 10 elements a side.
//
// >>> a, b, c = operands(1000)
// >>> add[(2, 3, 4), (8, 4, 3)](a, b, c)
// >>> assert_equal(c, a + b)
__global__ void add(const float *a, const float *b, float *c)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z, i = (z * 10 + y) * 10 + x;
    if (x < 10 && y < 10 && z < 10)
        c[i] = a[i] + b[i];
}
