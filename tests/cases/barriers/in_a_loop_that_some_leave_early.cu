// In the last pass of the loop, some threads have already gone on to the next barrier.
//
// >>> a, b, c = operands(1000)
// >>> add[1, 256](a, b, c, 1000)
__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (; i < n; i += 256) {
        c[i] = a[i] + b[i];
        __syncthreads();
    }
    __syncthreads();
}
