// __fdividef multiplies by a reciprocal, which is 0 for a divisor above 2^126.
//
// >>> a, c = np.array([1e38, 8], "f4"), np.ones(2, "f4")
// >>> divide[1, 2](a, a.copy(), c)
// >>> assert_equal(c, [0, 1])
__global__ void divide(const float *a, const float *b, float *c)
{
    c[threadIdx.x] = __fdividef(a[threadIdx.x], b[threadIdx.x]);
}
