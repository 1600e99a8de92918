// Every thread of a block adds to one shared variable, with a plain read and a plain write.
//
// >>> a, _, c = operands(1000)
// >>> total[4, 256](a, c, 1000)
__global__ void total(const float *a, float *c, int n)
{
    __shared__ float sum;
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (!threadIdx.x)
        sum = 0;
    __syncthreads();
    sum += a[i % n];
    __syncthreads();
    if (i < n)
        c[i] = sum;
}
