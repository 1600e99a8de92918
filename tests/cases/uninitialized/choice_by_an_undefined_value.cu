// An undefined value only chooses between two others, and the one that it chose is then used.
//
// >>> a, _, c = operands(32)
// >>> choose[1, 32](a, c, 32)
// >>> choose[1, 32](a, c, 16)
__global__ void choose(const float *a, float *c, int n)
{
    __shared__ float tile[32];
    int t = threadIdx.x;
    if (t < 16)
        tile[t] = a[t];
    __syncthreads();
    float x = 1;
    if (((volatile float *)tile)[t] > 50)
        x = a[t] / a[31 - t];
    __syncthreads();
    if (t < n)
        c[t] = x;
}
