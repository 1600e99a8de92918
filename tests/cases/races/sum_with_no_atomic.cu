// Every thread adds to one element, with a plain read and a plain write.
//
// >>> a, _, c = operands(1000)
// >>> sum[4, 256](a, c, 1000)
__global__ void sum(const float *a, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        *c += a[i];
}
