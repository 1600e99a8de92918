// Each of these calls prints its error, which must be the one that a real GPU gave.
#include <stdio.h>
#include <stdlib.h>

#define SHOW(call)                                                                                 \
    do {                                                                                           \
        cudaError_t error = call;                                                                  \
        printf("%s: %s, %s\n", #call, cudaGetErrorName(error),                                     \
               cudaGetErrorString(cudaGetLastError()));                                            \
    } while (0)

__constant__ float k[4];

__global__ void __launch_bounds__(128) put(float *p)
{
    *p = k[0];
}

int main()
{
    float *d, *e, *z, *pinned, *h = (float *)calloc(1, 1 << 20), ms;
    int n;
    cudaDeviceProp properties;
    cudaEvent_t timed, untimed;
    cudaMalloc(&d, 4000);
    cudaMalloc(&e, 4000);
    cudaMallocHost(&pinned, 4000);
    cudaEventCreate(&timed);
    cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming);
    SHOW(cudaMemcpy(h, d, 4000, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(d, h, 4000, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(e, d, 4000, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(h, h + 1000, 40, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(d, h, 4000, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpy(pinned, d, 40, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(d, h, 4000, cudaMemcpyHostToHost));
    SHOW(cudaMemcpy(d, h, 4001, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(h, d + 1, 4000, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(h, pinned, 8000, cudaMemcpyDefault));
    SHOW(cudaMemcpy(0, h, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(d, 0, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(0, 0, 0, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(d, h, 4, (cudaMemcpyKind)9));
    SHOW(cudaMemset(d, 0, 4001));
    SHOW(cudaMemset(h, 0, 4));
    SHOW(cudaMemset(pinned, 0, 4));
    SHOW(cudaMemset2D(d, 16, 0, 32, 2));
    SHOW(cudaMemcpy2D(d, 16, h, 32, 32, 2, cudaMemcpyDefault));
    SHOW(cudaMemcpy2D(d, 16, h, 32, 32, 1, cudaMemcpyDefault));
    SHOW(cudaMemcpy2D(d, 2000, h, 32, 32, 3, cudaMemcpyDefault));
    SHOW(cudaMemcpyToSymbol(k, h, 20));
    SHOW(cudaMemcpyToSymbol(k, h, 4, 16));
    SHOW(cudaMemcpyToSymbol("k", h, 4));
    SHOW(cudaMemcpyToSymbol(k, h, 4, 0, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(k, h, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpyFromSymbol(h, k, 4, 0, cudaMemcpyHostToDevice));
    SHOW(cudaMalloc((void **)0, 4));
    SHOW(cudaMalloc(&z, 0));
    SHOW(cudaFree(0));
    SHOW(cudaFree(h));
    SHOW(cudaFree(pinned));
    SHOW(cudaFreeHost(d));
    SHOW(cudaFree(d + 1));
    SHOW(cudaFree(e));
    SHOW(cudaFree(e));
    SHOW(cudaMemcpy(e, h, 4, cudaMemcpyHostToDevice));
    SHOW(cudaHostGetDevicePointer(&z, h, 0));
    SHOW(cudaGetDeviceProperties(&properties, 99));
    SHOW(cudaDeviceGetAttribute(&n, (cudaDeviceAttr)999, 0));
    SHOW(cudaEventElapsedTime(&ms, timed, timed));
    SHOW(cudaEventRecord(untimed));
    SHOW(cudaEventSynchronize(untimed));
    SHOW(cudaEventElapsedTime(&ms, untimed, untimed));
    SHOW(cudaEventRecord(0));
    SHOW(cudaStreamDestroy(0));
    SHOW(cudaFuncSetAttribute(put, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 20));
    SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&n, put, 0, 0));
    SHOW(cudaLaunchKernel((void *)atoi, 1, 1, 0, 0, 0));
    SHOW((put<<<1, 1, 50000>>>(d), cudaPeekAtLastError()));
    SHOW((put<<<1, 256>>>(d), cudaPeekAtLastError()));
    SHOW((put<<<1, 1>>>(0), cudaDeviceSynchronize()));
    SHOW(cudaGetLastError());
    SHOW(cudaGetDevice(&n));
    SHOW(cudaFree(d));
}
