// The upper lanes compare values from lanes that do not exist, but only lane 0's result is used.
//
// >>> a, _, _ = operands(16)
// >>> c = np.zeros(1, "i4")
// >>> find[1, 16](a, c)
// >>> assert_equal(c, a.argmax())
__global__ void find(const float *a, int *c)
{
    float best = a[threadIdx.x];
    int at = threadIdx.x;
    for (int distance = 8; distance; distance /= 2) {
        float other = __shfl_down_sync(0xffff, best, distance);
        int other_at = __shfl_down_sync(0xffff, at, distance);
        if (other > best || (other == best && other_at < at)) {
            best = other;
            at = other_at;
        }
    }
    if (threadIdx.x == 0)
        *c = at;
}
