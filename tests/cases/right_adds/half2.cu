// Each thread adds a pair of halves in one instruction.
//
// >>> a, b, c = operands(1000, "f2")
// >>> add[4, 256](a, b, c, 1000)
// >>> assert_equal(c, a + b)
#include <cuda_fp16.h>

__global__ void add(const __half *a, const __half *b, __half *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (2 * i < n)
        ((half2 *)c)[i] = __hadd2(((half2 *)a)[i], ((half2 *)b)[i]);
}
