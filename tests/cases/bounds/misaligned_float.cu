// A float is written at an odd address.
//
// >>> _, _, c = operands(1000)
// >>> fill[4, 256](c, 1000)
__global__ void fill(float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        if (i < 40)
            *(float *)((char *)(c + 2 * i) + n % 3) = 1;
    }
}
