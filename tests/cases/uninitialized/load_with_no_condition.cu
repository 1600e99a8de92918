// bias is written under a condition, and read under none.
//
// >>> a, _, c = operands(1000)
// >>> add[1, 32](a, c, 1000)
__global__ void add(const float *a, float *c, int n)
{
    __shared__ float bias;
    if (n < 0 && threadIdx.x == 0)
        bias = *a;
    __syncthreads();
    float v = a[threadIdx.x];
    v += bias;
    c[threadIdx.x] = v;
}
