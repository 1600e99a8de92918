// A kernel takes structs that hold device pointers, as in NVIDIA's programming guide.
#include <stdio.h>

typedef struct {
    int width, height;
    float *elements;
} Matrix;

__global__ void add(const Matrix a, Matrix c, char bias, double scale)
{
    int i = threadIdx.y * a.width + threadIdx.x;
    c.elements[i] = a.elements[i] + bias + scale;
}

int main()
{
    float h[6 * 8];
    for (int i = 0; i < 48; i++)
        h[i] = i;
    Matrix a = {8, 6}, c = a;
    cudaMalloc(&a.elements, sizeof h);
    cudaMalloc(&c.elements, sizeof h);
    cudaMemcpy(a.elements, h, sizeof h, cudaMemcpyHostToDevice);
    add<<<1, dim3(8, 6)>>>(a, c, 3, 0.25);
    cudaMemcpy(h, c.elements, sizeof h, cudaMemcpyDeviceToHost);
    printf("%g %g\n", h[0], h[47]);
    cudaFree(a.elements);
    cudaFree(c.elements);
}
