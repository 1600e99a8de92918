// Each block reduces its own part in place. Its warp trusts volatile, which orders nothing.
// >>> reduce[2, 32](np.ones(128, "i4"))
__global__ void reduce(int *data)
{
    volatile int *own = data + 64 * blockIdx.x;
    own[threadIdx.x] += own[threadIdx.x + 32];
    if (threadIdx.x < 16)
        own[threadIdx.x] += own[threadIdx.x + 16];
}
