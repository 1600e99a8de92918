// A thread divides by a total that other blocks are still adding to.
//
// >>> a, _, c = operands(128)
// >>> normalise[4, 32](a, np.zeros(1, "f4"), c)
__global__ void normalise(const float *a, float *total, float *c)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(total, a[i]);
    __syncthreads();
    c[i] = a[i] / *total;
}
