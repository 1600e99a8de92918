// The elements are of type __half.
//
// >>> a, b, c = operands(1000, "f2")
// >>> add[4, 256](a, b, c, 1000)
// >>> assert_equal(c, a + b)
#include <cuda_fp16.h>

__global__ void add(const __half *a, const __half *b, __half *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i] + b[i];
}
