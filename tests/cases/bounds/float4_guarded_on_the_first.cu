// The last float4 starts inside the array and ends outside it. Its first element is still written.
//
// >>> a, _, c = operands(1001)
// >>> copy[1, 256](a, c, 1001)
// >>> (run.writes(c) == 0).sum()
__global__ void copy(const float *a, float *c, int n)
{
    int t = threadIdx.x;
    if (4 * t < n)
        ((float4 *)c)[t] = ((const float4 *)a)[t];
}
