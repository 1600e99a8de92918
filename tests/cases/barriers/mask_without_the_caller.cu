// The upper half of the warp calls __syncwarp() with a mask that leaves it out.
//
// >>> wait[1, 32]()
__global__ void wait()
{
    __syncwarp(0xffff);
}
