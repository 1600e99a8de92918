// A read out of bounds gives 0, and a write is dropped. Here a, b and c are thirds of one array of
// the host's, so either access would otherwise reach b.
//
// >>> whole, _, _ = operands(3000)
// >>> whole[:] = 7
// >>> a, b, c = whole.reshape(3, -1)
// >>> stray[4, 256](a, c, 1000)
// >>> assert whole.tolist() == [7] * 2000 + [0] * 1000
__global__ void stray(const float *a, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        c[i] = a[i + n];
        c[i - n] = 1;
    }
}
