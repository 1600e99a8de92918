// Each block releases its sum with a fence and an atomic, and the last one adds them up.
//
// >>> a, _, _ = operands(1000, whole=True)
// >>> c = np.zeros(1, "f4")
// >>> reduce[4, 256](a, c, 1000)
// >>> assert_equal(c, a.sum())
__device__ volatile float parts[4];
__device__ unsigned done;

__global__ void reduce(const float *a, float *c, int n)
{
    __shared__ float s[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int t = threadIdx.x;
    s[t] = i < n ? a[i] : 0;
    __syncthreads();
    if (t)
        return;
    float sum = 0;
    for (int k = 0; k < 256; k++)
        sum += s[k];
    parts[blockIdx.x] = sum;
    __threadfence();
    if (atomicInc(&done, 99) == 3) {
        *c = parts[0] + parts[1] + parts[2] + parts[3];
        done = 0;
    }
}
