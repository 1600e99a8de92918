// A kernel needs no bounds check if the grid has exactly one thread for each element.
//
// >>> a, b, c = operands(10240)
// >>> add[10, 1024](a, b, c)
__global__ void add(const float *a, const float *b, float *c)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    c[i] = a[i] + b[i];
}
