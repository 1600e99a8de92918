// Each half of a warp shares one address, which gets no advice.
//
// >>> a, _, c = operands(1000)
// >>> broadcast[1, 32](a, c)
__global__ void broadcast(const float *a, float *c)
{
    c[threadIdx.x] = a[threadIdx.x / 16 * 100];
}
