// The launch gives no size for the dynamic shared memory.
//
// >>> fill[4, 256]()
__global__ void fill()
{
    extern __shared__ float s[];
    s[threadIdx.x] = 1;
}
