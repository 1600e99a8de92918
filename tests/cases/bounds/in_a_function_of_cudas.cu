// A finding in one of CUDA's functions has the line of the call.
//
// >>> _, _, c = operands(1000)
// >>> count[1, 1](c, 1000)
__global__ void count(float *c, int n)
{
    atomicAdd(c + n, 1);
}
