// Block 2 leaves a part of its tile unwritten. What earlier blocks wrote to theirs does not count.
//
// >>> _, _, c = operands(1000)
// >>> pick[4, 256](c, 1000)
__global__ void pick(float *c, int n)
{
    __shared__ float s[256];
    int t = threadIdx.x;
    if (t < 200 || blockIdx.x != 2)
        s[t] = 1;
    __syncthreads();
    if (t == 0)
        c[blockIdx.x] = s[n % 256];
}
