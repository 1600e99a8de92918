// A quotient and a remainder by zero. A guarded division, and one of floats, are right.
//
// >>> a, b, c = operands(32, "i4")
// >>> b[5] = b[9] = 0
// >>> quotient[1, 32](a, b, c)
// >>> modulo[1, 32](a, b, c)
// >>> guarded[1, 32](a, b, c)
__global__ void quotient(const int *a, const int *b, int *c)
{
    c[threadIdx.x] = a[threadIdx.x] / b[threadIdx.x];
}

__global__ void modulo(const int *a, const int *b, int *c)
{
    c[threadIdx.x] = ((long long)a[threadIdx.x] << 32) % b[threadIdx.x];
}

__global__ void guarded(const int *a, const int *b, int *c)
{
    int i = threadIdx.x;
    c[i] = b[i] ? a[i] / b[i] : isinf((float)a[i] / b[i]);
}
