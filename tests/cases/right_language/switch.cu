// The lanes of a warp take different cases of a switch, or none.
//
// >>> a, b, c = operands(1000, "i4")
// >>> choose[4, 256](a, b, c, 1000)
// >>> assert_equal(c, (b // (a % 12 + 3) + a[a % 12]) * (a % 12 < 11))
__global__ void choose(const int *a, const int *b, int *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        switch (a[i] % 12) {
        case 0: c[i] = b[i] / 3 + a[0]; break;
        case 1: c[i] = b[i] / 4 + a[1]; break;
        case 2: c[i] = b[i] / 5 + a[2]; break;
        case 3: c[i] = b[i] / 6 + a[3]; break;
        case 4: c[i] = b[i] / 7 + a[4]; break;
        case 5: c[i] = b[i] / 8 + a[5]; break;
        case 6: c[i] = b[i] / 9 + a[6]; break;
        case 7: c[i] = b[i] / 10 + a[7]; break;
        case 8: c[i] = b[i] / 11 + a[8]; break;
        case 9: c[i] = b[i] / 12 + a[9]; break;
        case 10: c[i] = b[i] / 13 + a[10]; break;
        }
    }
}
