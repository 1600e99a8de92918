// One thread of each block traps.
//
// >>> stop[4, 256]()
__global__ void stop()
{
    if (threadIdx.x == 5)
        __trap();
}
