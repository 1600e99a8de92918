// The threads past the end of the array store nothing, but the tree reads their elements.
//
// >>> a, _, c = operands(40)
// >>> total[1, 64](a, c, 40)
__global__ void total(const float *a, float *c, int n)
{
    __shared__ float parts[64];
    int t = threadIdx.x;
    if (t < n)
        parts[t] = a[t];
    __syncthreads();
    for (int step = blockDim.x / 2; step; step /= 2) {
        if (t < step)
            parts[t] += parts[t + step];
        __syncthreads();
    }
    if (t == 0)
        *c = parts[0];
}
