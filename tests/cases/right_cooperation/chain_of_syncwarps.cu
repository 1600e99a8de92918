// Lane 0 meets lane 1, which then meets lane 2. So lane 2 may read what lane 0 wrote.
//
// >>> a, _, c = operands(1)
// >>> pass_on[1, 3](a, c)
// >>> assert_equal(c, a)
__global__ void pass_on(const float *a, float *c)
{
    __shared__ float value;
    if (threadIdx.x == 0)
        value = *a;
    if (threadIdx.x <= 1)
        __syncwarp(0b011);
    if (threadIdx.x >= 1)
        __syncwarp(0b110);
    if (threadIdx.x == 2)
        *c = value;
}
