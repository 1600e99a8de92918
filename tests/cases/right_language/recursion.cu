// A function calls itself twice, to a depth that differs between lanes.
//
// >>> a, _, c = operands(1000, "i4")
// >>> fibonacci[4, 256](a, c, 1000)
// >>> assert_equal(c, np.take([0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55], a % 11))
__device__ int f(int n)
{
    return n < 2 ? n : f(n - 1) + f(n - 2);
}

__global__ void fibonacci(const int *a, int *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = f(a[i] % 11);
}
