// Writes of different sizes race if they share a byte.
//
// >>> _, _, c = operands(1000)
// >>> set[4, 256](c)
__global__ void set(float *c)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i == 0)
        *(char *)c = 1;
    if (i == 700)
        *c = 2;
}
