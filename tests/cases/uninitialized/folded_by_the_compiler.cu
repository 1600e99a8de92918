// The compiler knows that sum is not set, and leaves no trace of it in the PTX.
//
// >>> a, _, c = operands(32)
// >>> add[1, 32](a, c)
__global__ void add(const float *a, float *c)
{
    float sum;
    sum += a[threadIdx.x];
    c[threadIdx.x] = sum;
}
