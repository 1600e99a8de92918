// A shared array is indexed by the thread's place in the grid, and not in its block.
//
// >>> fill[4, 256]()
__global__ void fill()
{
    __shared__ volatile float s[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    s[i] = 1;
}
