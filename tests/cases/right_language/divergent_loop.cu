// Each lane counts the steps of its own Collatz sequence.
//
// >>> a, _, c = operands(1000, "i4")
// >>> collatz[4, 256](a, c, 1000)
// >>> steps = lambda x: 0 if x == 1 else 1 + steps(3 * x + 1 if x % 2 else x // 2)
// >>> assert_equal(c, [steps(x) for x in a.tolist()])
__global__ void collatz(const int *a, int *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        int k = 0;
        for (int x = a[i]; x != 1; k++)
            x = x % 2 ? 3 * x + 1 : x / 2;
        c[i] = k;
    }
}
