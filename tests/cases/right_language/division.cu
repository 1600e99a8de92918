// The quotient and the remainder of negative 64-bit integers round towards zero.
//
// >>> a, b, c = operands(1000, "i8")
// >>> divide[4, 256](a, b, c, 1000)
// >>> assert_equal(c, -(a * 1000000007 // b % 97))
__global__ void divide(const long long *a, const long long *b, long long *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = -a[i] * 1000000007 / b[i] % 97;
}
