// The compiler loads whole float4s. z is never written, and it is used.
//
// >>> a, b, c = operands(1000)
// >>> total[1, 32](a, b, c)
__global__ void total(const float *a, const float *b, float *c)
{
    __shared__ float4 p[32];
    int t = threadIdx.x;
    p[t].x = a[t];
    p[t].y = b[t];
    p[t].w = 1;
    __syncthreads();
    c[t] = p[31 - t].x + p[31 - t].y + p[31 - t].z;
}
