// A matrix has padded rows, from cudaMallocPitch, and is copied and set in 2D.
#include <stdio.h>

__global__ void twice(char *rows, size_t pitch, int width, int height)
{
    int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
    if (x < width && y < height)
        ((int *)(rows + y * pitch))[x] *= 2;
}

int main()
{
    int h[20][50], *d, *e;
    size_t pitch;
    for (int i = 0; i < 1000; i++)
        h[i / 50][i % 50] = i;
    cudaMallocPitch(&d, &pitch, sizeof h[0], 20);
    cudaMallocPitch(&e, &pitch, sizeof h[0], 20);
    cudaMemcpy2D(d, pitch, h, sizeof h[0], sizeof h[0], 20, cudaMemcpyHostToDevice);
    twice<<<dim3(4, 2), dim3(16, 16)>>>((char *)d, pitch, 50, 20);
    cudaMemcpy(e, d, pitch * 20, cudaMemcpyDeviceToDevice);
    cudaMemset2D(e, pitch, 1, 8, 20);
    cudaMemcpy2D(h, sizeof h[0], e, pitch, sizeof h[0], 20, cudaMemcpyDeviceToHost);
    printf("%zu %x %d %d\n", pitch, h[7][1], h[7][2], h[19][49]);
    cudaFree(d);
    cudaFree(e);
}
