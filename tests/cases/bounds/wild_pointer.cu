// Ten threads read terabytes past the end of an array.
//
// >>> a, _, c = operands(1000)
// >>> copy[4, 256](a, c, 1000)
__global__ void copy(const float *a, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        if (i % 100 == 0)
            c[i] = a[i + 1000000007L * n];
    }
}
