// One array may be both an input and the result, if each thread keeps to its own element.
//
// >>> a, b, _ = operands(1000)
// >>> add[4, 256](a, b, a, 1000)
__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i] + b[i];
}
