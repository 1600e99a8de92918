// Each copy is given the address of a variable, where that of an array's elements is needed.
#include <vector>

__constant__ float weights[16];
__device__ int count;

int main()
{
    std::vector<float> v(16);
    float *h = v.data(), *d;
    cudaMalloc(&d, 64);
    cudaMemcpy(d, &h, 64, cudaMemcpyHostToDevice);
    cudaMemcpy(&h, d, sizeof(float), cudaMemcpyDeviceToHost);
    cudaMemcpy(&d, h, 64, cudaMemcpyHostToDevice);
    cudaMemcpy(d, &v, 64, cudaMemcpyHostToDevice);
    cudaMemcpy(weights + 8, h, 32, cudaMemcpyHostToDevice);
    cudaMemcpy(weights, h, 64, cudaMemcpyDefault);
    cudaMemcpy(h, &count, sizeof(int), cudaMemcpyDeviceToHost);
    cudaMemset(&count, 0, sizeof(int));
    cudaFree(d);
    return cudaGetLastError() == cudaSuccess;
}
