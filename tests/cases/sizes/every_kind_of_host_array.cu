// Each copy passes the end of a host array, and each array lies in another kind of place.
#include <stdlib.h>
#include <vector>

float table[10], after_the_table[500];
__constant__ float weights[100];

void upload(float *d, const float *h, int n)
{
    cudaMemcpy(d, h, n * sizeof(float), cudaMemcpyHostToDevice);
}

int main(int argc, char **)
{
    const int n = 99 + argc;
    const size_t bytes = n * sizeof(float);
    float *d, local[99] = {}, matrix[4][8] = {}, variable_length[n - 1];
    static double kept[25];
    cudaMalloc(&d, bytes);
    upload(d, local, n);
    cudaMemcpy(table, d, bytes, cudaMemcpyDeviceToHost);
    cudaMemcpy(kept + 1, d, sizeof kept, cudaMemcpyDeviceToHost);
    cudaMemcpy(variable_length, d, bytes, cudaMemcpyDeviceToHost);
    cudaMemcpy2D(matrix, 32, d, 32, 32, 5, cudaMemcpyDeviceToHost);
    cudaMemcpyToSymbol(weights, local, sizeof weights);

    float *block = (float *)calloc(n, sizeof(float)), *aligned = (float *)aligned_alloc(64, 128);
    std::vector<float> vector(n);
    cudaMemcpy(block + 90, d, 44, cudaMemcpyDeviceToHost);
    cudaMemcpy(aligned, d, bytes, cudaMemcpyDeviceToHost);
    cudaMemcpy(&vector[n], d, 4, cudaMemcpyDeviceToHost);
    {
        float roomy[100];
        cudaMemcpy(roomy, d, bytes, cudaMemcpyDeviceToHost);
    }
    {
        float in_the_same_place[50];
        cudaMemcpy(in_the_same_place, d, bytes, cudaMemcpyDeviceToHost);
    }
    cudaFree(d);
}
