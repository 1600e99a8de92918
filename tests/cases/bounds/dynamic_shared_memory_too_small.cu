// The launch gives the dynamic shared memory's size in elements, where bytes are meant.
//
// >>> _, _, c = operands(1000)
// >>> fill[1, 1024, 1024](c)
__global__ void fill(float *c)
{
    extern __shared__ float s[];
    s[threadIdx.x] = 1;
    __syncthreads();
    if (!threadIdx.x)
        c[blockIdx.x] = s[0];
}
