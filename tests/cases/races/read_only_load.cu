// A read-only load of what the launch has written can give the old value, even after a barrier. A
// sum in place reads first, and is right.
//
// >>> a, _, c = operands(32)
// >>> after_a_write[1, 32](a, c)
// >>> aliased[1, 32](a, a, c)
// >>> in_place[1, 32](c, c)
__global__ void after_a_write(float *a, float *c)
{
    a[threadIdx.x] += 1;
    __syncthreads();
    c[threadIdx.x] = __ldg(&a[31 - threadIdx.x]);
}

__global__ void aliased(const float *__restrict__ in, float *__restrict__ out, float *c)
{
    out[threadIdx.x] = threadIdx.x;
    __syncthreads();
    c[threadIdx.x] = in[31 - threadIdx.x];
}

__global__ void in_place(const float *a, float *c)
{
    c[threadIdx.x] = __ldg(&a[threadIdx.x]) + 1;
}
