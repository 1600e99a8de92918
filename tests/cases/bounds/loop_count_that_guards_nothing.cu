// iters stands after a <, but no index is compared with it. The mistake is the missing guard.
//
// >>> _, _, c = operands(1000)
// >>> decay[4, 256](c, 5000)
__global__ void decay(float *c, int iters)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = 1;
    for (int t = 0; t < iters; t++)
        x *= 0.999f;
    c[i] = x;
}
