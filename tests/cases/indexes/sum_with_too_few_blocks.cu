// A sum's grid stops short of its guard. Every other element is all that the second kernel wants.
//
// >>> a, _, _ = operands(1000)
// >>> total[3, 256](a, np.zeros(1, "f4"), 1000)
// >>> total_of_evens[2, 250](a, np.zeros(1, "f4"), 1000)
__global__ void total(const float *a, float *sum, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        atomicAdd(sum, a[i]);
}

__global__ void total_of_evens(const float *a, float *sum, int n)
{
    int i = 2 * (blockIdx.x * blockDim.x + threadIdx.x);
    if (i < n)
        atomicAdd(sum, a[i]);
}
