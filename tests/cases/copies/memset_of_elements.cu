// The first four memsets are meant to set elements. The others repeat a byte on purpose.
#include <limits.h>

__global__ void use(const float *, const int *, const char *) {}

int main()
{
    float *floats;
    int *ints;
    char *chars;
    cudaMalloc(&floats, 64);
    cudaMalloc(&ints, 64);
    cudaMalloc(&chars, 64);
    cudaMemset(floats, 1.0f, 64);
    cudaMemset(floats, 0.5, 64);
    cudaMemset(ints, 1, 64);
    cudaMemset(ints, INT_MAX, 64);

    cudaMemset(floats, 0.0f, 64);
    cudaMemset(floats, 0xAB, 64);
    cudaMemset(ints, -1, 64);
    cudaMemset(ints, 0x3f3f3f3f, 64);
    cudaMemset(chars, 1, 64);
    use<<<1, 1>>>(floats, ints, chars);
    cudaDeviceReset();
}
