// Four threads of the host allocate, copy and launch at once.
#include <pthread.h>
#include <stdio.h>

__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i] + b[i];
}

void *work(void *value)
{
    float *d, *x = (float *)value;
    cudaMalloc(&d, sizeof *x);
    cudaMemcpy(d, x, sizeof *x, cudaMemcpyHostToDevice);
    for (int i = 0; i < 20; i++)
        add<<<1, 1>>>(d, d, d, 1);
    cudaMemcpy(x, d, sizeof *x, cudaMemcpyDeviceToHost);
    cudaFree(d);
    return 0;
}

int main()
{
    pthread_t threads[4];
    float values[] = {1, 2, 3, 4};
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], 0, work, &values[i]);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], 0), printf("%.0f\n", values[i]);
}
