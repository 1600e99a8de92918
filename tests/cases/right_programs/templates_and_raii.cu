// A class owns the device memory, and a kernel template in a namespace runs for three types.
#include <iostream>
#include <numeric>
#include <stdexcept>
#include <vector>

template <class T>
struct Buffer {
    T *data;
    size_t size;
    explicit Buffer(const std::vector<T> &v) : size(v.size())
    {
        if (cudaMalloc(&data, size * sizeof(T)))
            throw std::runtime_error("no memory");
        cudaMemcpy(data, v.data(), size * sizeof(T), cudaMemcpyDefault);
    }
    ~Buffer() { cudaFree(data); }
};

namespace lab
{
template <class T, int Step>
__global__ void add(T *a, const T *b, size_t n)
{
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        a[i] += Step * b[i];
}
} // namespace lab

template <class T>
void show(size_t n)
{
    std::vector<T> v(n);
    std::iota(v.begin(), v.end(), T(1));
    Buffer<T> a(v), b(v);
    lab::add<T, 2><<<3, 64>>>(a.data, b.data, n);
    cudaMemcpy(v.data(), a.data, n * sizeof(T), cudaMemcpyDefault);
    std::cout << std::accumulate(v.begin(), v.end(), 0.0) << std::endl;
}

int main()
{
    show<short>(777);
    show<double>(1001);
    show<unsigned char>(50);
}
