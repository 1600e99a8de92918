// CUDA refuses a block of more than 1,024 threads.
//
// >>> a, b, c = operands(1000000)
// >>> add[1, 10**6](a, b, c)
__global__ void add(const float *a, const float *b, float *c)
{
    int i = threadIdx.x;
    c[i] = a[i] + b[i];
}
