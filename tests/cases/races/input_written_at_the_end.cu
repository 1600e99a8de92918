// An input is written only after many threads have read it. The race is found, and each element of
// c is still added to only once.
//
// >>> a, _, c = operands(1000)
// >>> first = a[0]
// >>> add[4, 256](a, c, 1000)
// >>> assert set(c) <= {first, -1}
__global__ void add(const float *a, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] += a[0];
    __syncthreads();
    if (i == 0)
        *(float *)a = -1;
}
