// The compiler sees that the divisor is zero, and drops the division.
//
// >>> mean[1, 32](np.ones(32, "i4"))
__global__ void mean(int *c)
{
    int count = 0;
    c[threadIdx.x] /= count;
}
