// Each call of a recursive function has a local array, and reads its caller's.
//
// >>> a, b, c = operands(1000, "i4")
// >>> triangle[4, 256](a, b, c, 1000)
// >>> assert_equal(c, a % 4 * (a % 4 + 1) // 2)
__device__ int f(int n, int *up)
{
    int own[3] = {};
    if (!n)
        return up[1];
    own[n % 3] = own[(n + 2) % 3] = n + up[(n + 1) % 3];
    own[1] = own[n % 3];
    return f(n - 1, own);
}

__global__ void triangle(const int *a, const int *b, int *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        int zero[3] = {};
        c[i] = f(a[i] % 4, zero);
    }
}
