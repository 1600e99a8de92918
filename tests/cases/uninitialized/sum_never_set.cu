// A sum that is never set to 0, in a loop of any length and in one that the compiler unrolls.
//
// >>> a, _, c = operands(64)
// >>> any_length[1, 8](a, c, 8)
// >>> unrolled[1, 8](a, c)
__global__ void any_length(const float *a, float *c, int n)
{
    float sum;
#pragma unroll 1
    for (int k = 0; k < n; k++)
        sum += a[k * 8 + threadIdx.x];
    c[threadIdx.x] = sum;
}

__global__ void unrolled(const float *a, float *c)
{
    float sum;
    for (int k = 0; k < 8; k++)
        sum += a[k * 8 + threadIdx.x];
    c[threadIdx.x] = sum;
}
