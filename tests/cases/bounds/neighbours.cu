// The guard is right for c, but not for the neighbouring elements. No cause is guessed.
//
// >>> a, b, c = operands(1000)
// >>> add[4, 256](a, b, c, 1000)
__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i - 1] + b[i + 1];
}
