// A float4 is read from an address that is not a multiple of 16.
//
// >>> a, _, c = operands(1000)
// >>> copy[1, 40](a, c)
__global__ void copy(const float *a, float *c)
{
    int i = threadIdx.x;
    ((float4 *)c)[i] = ((const float4 *)(a + 1))[i];
}
