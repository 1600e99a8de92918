// The index is clamped, but n is larger than the array.
//
// >>> a, b, c = operands(1000)
// >>> read[4, 250](a, c, 1010)
__global__ void read(const float *a, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    c[i] = a[min(i + 5, n - 1)];
}
