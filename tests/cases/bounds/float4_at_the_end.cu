// The last float4 is written over the last element and three more.
//
// >>> _, _, c = operands(1001)
// >>> fill[4, 256](c, 1001)
__global__ void fill(float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (4 * i < n)
        ((float4 *)c)[i] = make_float4(1, 2, 3, 4);
}
