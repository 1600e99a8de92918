// The threads use every other element of a vector, which has no rows to pad.
//
// >>> a, _, c = operands(64)
// >>> pairs[1, 64](a, c)
__global__ void pairs(const float *a, float *c)
{
    __shared__ float s[64];
    int t = threadIdx.x;
    s[t] = a[t];
    __syncthreads();
    if (t < 32)
        c[t] = s[2 * t];
}
