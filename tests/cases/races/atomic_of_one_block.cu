// atomicAdd_block is atomic only among the threads of one block.
//
// >>> count[8, 32](np.zeros(8, "i4"), 0)
// >>> count[8, 32](np.zeros(8, "i4"), 1)
__global__ void count(int *c, int step)
{
    atomicAdd_block(c + step * blockIdx.x, 1);
}
