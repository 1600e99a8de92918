// Three threads write through a null pointer.
//
// >>> fill[4, 256](1000)
__global__ void fill(int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        if (i < 3)
            *(float *)(size_t)(n - 1000) = 1;
    }
}
