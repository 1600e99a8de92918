// Both parameters are too large for the array, but only the guard's is named.
//
// >>> _, _, c = operands(1000)
// >>> decay[4, 256](c, 1500, 2000)
__global__ void decay(float *c, int iters, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = 1;
    for (int t = 0; t < iters; t++)
        x *= 0.999f;
    if (n > i)
        c[i] = x;
}
