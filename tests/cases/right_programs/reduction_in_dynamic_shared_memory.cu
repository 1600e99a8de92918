// A reduction opts in to more than 48 KiB of dynamic shared memory. cudaLaunchKernel launches it.
#include <stdio.h>

extern "C" __global__ void sum(const int *in, int *out, int n)
{
    extern __shared__ int part[];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    part[t] = i < n ? in[i] : 0;
    for (int half = blockDim.x / 2; __syncthreads(), half; half /= 2)
        if (t < half)
            part[t] += part[t + half];
    if (t == 0)
        out[blockIdx.x] = part[0];
}

int main()
{
    static int h[40000];
    int n = 40000, *a, *b;
    for (int i = 0; i < n; i++)
        h[i] = i % 17;
    cudaMallocAsync(&a, sizeof h, 0);
    cudaMallocAsync(&b, sizeof h, 0);
    cudaMemcpy(a, h, sizeof h, cudaMemcpyHostToDevice);
    cudaFuncSetAttribute(sum, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000);
    while (n > 1) {
        void *arguments[] = {&a, &b, &n};
        cudaLaunchKernel((void *)sum, (n + 127) / 128, 128, arguments, 60000, 0);
        int *swapped = a;
        a = b;
        b = swapped;
        n = (n + 127) / 128;
    }
    cudaMemcpy(h, a, sizeof(int), cudaMemcpyDeviceToHost);
    printf("%d\n", h[0]);
    cudaFreeAsync(a, 0);
    cudaFreeAsync(b, 0);
}
