// An atomic reads a shared counter that nothing zeroed.
//
// >>> count[4, 256]()
__global__ void count()
{
    __shared__ int k;
    atomicAdd(&k, 1);
}
