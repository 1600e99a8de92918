// Index 7 is the last of a __device__ array, and index 8 does not reach the array beside it.
//
// >>> _, _, c = operands(1000)
// >>> pick[1, 1](c, 7)
// >>> pick[1, 1](c, 8)
__device__ float d[8], next[8];

__global__ void pick(float *c, int n)
{
    c[0] = d[n] + next[n % 8];
}
