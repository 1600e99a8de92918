// The elements are of type __nv_bfloat16, the upper half of a float. NumPy holds them as integers,
// so the expected sums are rounded here, to the nearest with ties to even.
//
// >>> a, b, c = ((x.view("u4") >> 16).astype("u2") for x in operands(1000))
// >>> add[4, 256](a, b, c, 1000)
// >>> bits = sum((x.astype("u4") << 16).view("f4") for x in (a, b)).view("u4")
// >>> assert_equal(c, (bits + 0x7FFF + (bits >> 16 & 1)) >> 16)
#include <cuda_bf16.h>

__global__ void add(const __nv_bfloat16 *a, const __nv_bfloat16 *b, __nv_bfloat16 *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i] + b[i];
}
