// The compiler may load bias ahead of the condition that guards it, which is no error. Whether it
// does depends on its version, so only the verdict is shown.
//
// >>> a, _, c = operands(1000)
// >>> add[1, 32](a, c, 1000).ok
__global__ void add(const float *a, float *c, int n)
{
    __shared__ float bias;
    if (n < 0 && threadIdx.x == 0)
        bias = *a;
    __syncthreads();
    float v = a[threadIdx.x];
    if (n < 0)
        v += bias;
    c[threadIdx.x] = v;
}
