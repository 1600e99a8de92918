// The guard covers the reads, but not the write.
//
// >>> a, b, c = operands(1000)
// >>> add[4, 256](a, b, c, 1000)
__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    c[i] = i < n ? a[i] + b[i] : 0;
}
