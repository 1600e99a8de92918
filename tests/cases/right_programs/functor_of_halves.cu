// A kernel template in an unnamed namespace applies a functor to halves, and keeps their maximum.
#include <cstdio>
#include <cuda_fp16.h>

struct Plus {
    __half k;
    __host__ __device__ __half operator()(__half x) const
    {
        return __float2half(__half2float(x) + __half2float(k));
    }
};

namespace
{
template <class F>
__global__ void apply(__half *x, unsigned *most, F f)
{
    x[threadIdx.x] = f(x[threadIdx.x]);
    atomicMax(most, __half_as_ushort(x[threadIdx.x]));
}
} // namespace

int main()
{
    __half h[64], *d;
    unsigned *most, bits;
    for (int i = 0; i < 64; i++)
        h[i] = __float2half(i / 7.0f);
    cudaMalloc(&d, sizeof h);
    cudaMalloc(&most, sizeof bits);
    cudaMemcpy(d, h, sizeof h, cudaMemcpyHostToDevice);
    cudaMemsetAsync(most, 0, sizeof bits);
    apply<<<1, 64>>>(d, most, Plus{__float2half(0.1f)});
    cudaMemcpy(&bits, most, sizeof bits, cudaMemcpyDeviceToHost);
    std::printf("%#x\n", bits);
    cudaFree(d);
    cudaFree(most);
}
