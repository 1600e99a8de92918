// Each thread sorts six elements in a local array, and keeps the third.
//
// >>> a, b, c = operands(1000, "i4")
// >>> third_smallest[4, 256](a, b, c, 1000)
// >>> assert_equal(c, np.sort([np.roll(a, -k) for k in range(6)], axis=0)[2])
__global__ void third_smallest(const int *a, const int *b, int *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        int v[6], w[3];
        for (int k = 0; k < 6; k++)
            v[k] = a[(i + k) % n];
        for (int k = 1; k < 6; k++)
            for (int j = k; j && v[j] < v[j - 1]; j--) {
                int t = v[j];
                v[j] = v[j - 1];
                v[j - 1] = t;
            }
        for (int k = 0; k < 3; k++)
            w[(k + i) % 3] = v[k];
        c[i] = w[(i + 2) % 3];
    }
}
