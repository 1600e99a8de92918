// Every call is checked by a macro that jumps to the clean-up.
#include <stdio.h>
#include <stdlib.h>

__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i] + b[i];
}

#define TRY(call)                                                                                  \
    do {                                                                                           \
        if ((status = (call)) != cudaSuccess)                                                      \
            goto done;                                                                             \
    } while (0)

int main()
{
    const int n = 5000;
    cudaError_t status;
    float *h = (float *)calloc(n, sizeof(float)), *d = NULL, *e = NULL;
    for (int i = 0; i < n; i++)
        h[i] = rand() / (float)RAND_MAX;
    TRY(cudaSetDevice(0));
    TRY(cudaMalloc(&d, n * sizeof *d));
    TRY(cudaMalloc(&e, n * sizeof *e));
    TRY(cudaMemcpy(d, h, n * sizeof *d, cudaMemcpyHostToDevice));
    add<<<(n + 127) / 128, 128>>>(d, d, e, n);
    TRY(cudaPeekAtLastError());
    TRY(cudaMemcpy(h, e, n * sizeof *d, cudaMemcpyDeviceToHost));
    printf("%a %a\n", h[0], h[n - 1]);
done:
    fprintf(stderr, "%s: %s\n", cudaGetErrorName(status), cudaGetErrorString(status));
    cudaFree(d);
    cudaFree(e);
    free(h);
    return status;
}
