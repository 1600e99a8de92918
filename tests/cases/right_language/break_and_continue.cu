// Lanes skip passes of a loop, and leave it, at different times.
//
// >>> a, b, c = operands(1000, "i4")
// >>> total[4, 256](a, b, c, 1000)
// >>> v, terms = (np.array([np.roll(x, -k) for k in range(40)]) for x in (a, b))
// >>> skipped = v % 3 == 0
// >>> running = np.logical_and.accumulate(skipped | (v <= 90))
// >>> assert_equal(c, terms.sum(axis=0, where=running & ~skipped))
__global__ void total(const int *a, const int *b, int *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        int sum = 0;
        for (int k = 0; k < 40; k++) {
            int v = a[(i + k) % n];
            if (v % 3 == 0)
                continue;
            if (v > 90)
                break;
            sum += b[(i + k) % n];
        }
        c[i] = sum;
    }
}
