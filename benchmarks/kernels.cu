// Times gpuadd's kernels alone, with the launches that its planner picks, beside CUB's
// DeviceTransform; and finds the floor that PCIe sets. kernels.py builds this and reads what it
// prints.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include <cub/device/device_transform.cuh>

extern "C" {
#include "cuda/internal.h"
}

namespace
{

using Contenders = std::map<std::string, std::function<void()>>;

void require(bool holds, const char *problem)
{
    if (!holds) {
        fprintf(stderr, "%s\n", problem);
        abort();
    }
}

void check(cudaError_t code)
{
    require(code == cudaSuccess, cudaGetErrorString(code));
}

__device__ float random_at(uint64_t i)
{
    i = (i ^ i >> 31) * 0x9e3779b97f4a7c15;
    i = (i ^ i >> 29) * 0xbf58476d1ce4e5b9;
    return static_cast<float>(i >> 40) * 0x1p-24F;
}

struct Arrays {
    float *a, *b, *out;
    int64_t size;
};

__global__ void fill(Arrays x)
{
    const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i < x.size) {
        x.a[i] = random_at(2 * i);
        x.b[i] = random_at(2 * i + 1);
        x.out[i] = -1;
    }
}

__global__ void verify(Arrays x)
{
    const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i < x.size && x.out[i] != random_at(2 * i) + random_at(2 * i + 1))
        __trap();
}

void add_with_cub(Arrays x, cudaStream_t stream = nullptr)
{
    check(cub::DeviceTransform::Transform(cuda::std::make_tuple(x.a, x.b), x.out, x.size,
                                          cuda::std::plus<float>{}, stream));
}

void add_with_gpuadd(Arrays x, int64_t rows, ga_fp_flags *flags)
{
    ga_problem problem = {};
    problem.dtype = GA_FLOAT32;
    problem.ndim = 2;
    problem.axis[0].extent = rows;
    problem.axis[1].extent = x.size / rows;
    float *const arrays[] = {x.a, x.b, x.out};
    for (int which = 0; which < GA_OPERANDS; which++)
        ga_problem_set_contiguous(&problem, which, reinterpret_cast<char *>(arrays[which]),
                                  GA_DEVICE);
    ga_launch launch = ga_vectorized_launch(rows > 1 ? GA_ADD_VECTORIZED_2D : GA_ADD_VECTORIZED_1D,
                                            problem.dtype, rows);
    std::copy_n(ga_common_limits.grid, GA_DIMS, launch.max_grid);
    ga_error error = {};
    ga_enqueue_kernel(&launch, &problem, 0, nullptr, flags, &error);
    require(ga_ok(&error), error.message);
}

// Both copy engines at once: chunks go up, are added, and come down, on several streams.
void add_with_copies(Arrays host, Arrays device, const std::vector<cudaStream_t> &streams)
{
    const int64_t chunk = host.size / 32, bytes = chunk * int64_t{sizeof(float)};
    for (int64_t at = 0; at < host.size; at += chunk) {
        cudaStream_t stream = streams[at / chunk % streams.size()];
        check(cudaMemcpyAsync(device.a + at, host.a + at, bytes, cudaMemcpyDefault, stream));
        check(cudaMemcpyAsync(device.b + at, host.b + at, bytes, cudaMemcpyDefault, stream));
        add_with_cub({device.a + at, device.b + at, device.out + at, chunk}, stream);
        check(cudaMemcpyAsync(host.out + at, device.out + at, bytes, cudaMemcpyDefault, stream));
    }
}

// Checks each contender, then prints its median time over turns taken with the others.
void race(const std::string &title, Arrays x, const Contenders &contenders)
{
    const unsigned blocks = x.size / 256 + 1;
    for (const auto &[name, add] : contenders) {
        fill<<<blocks, 256>>>(x);
        add();
        verify<<<blocks, 256>>>(x);
        check(cudaGetLastError());
        require(cudaDeviceSynchronize() == cudaSuccess, (name + " gave a wrong sum").c_str());
    }
    cudaEvent_t start, stop;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&stop));
    std::map<std::string, std::vector<float>> milliseconds;
    for (int turn = 0; turn < 15; turn++) {
        for (const auto &[name, add] : contenders) {
            add(); // keeps the GPU busy while the timed one is queued
            check(cudaEventRecord(start));
            add();
            check(cudaEventRecord(stop));
            check(cudaEventSynchronize(stop));
            check(cudaEventElapsedTime(&milliseconds[name].emplace_back(), start, stop));
        }
    }
    for (auto &[name, times] : milliseconds) {
        std::sort(times.begin(), times.end());
        printf("%s\t%s\t%ld\t%g\n", title.c_str(), name.c_str(), x.size,
               times[times.size() / 2] / 1000);
    }
}

Arrays allocate(int64_t size, cudaError_t (*allocator)(void **, size_t))
{
    Arrays x = {nullptr, nullptr, nullptr, size};
    for (float **array : {&x.a, &x.b, &x.out})
        check(allocator(reinterpret_cast<void **>(array), size * sizeof(float)));
    return x;
}

} // namespace

int main()
{
    ga_fp_flags *flags = nullptr;
    check(cudaMalloc(&flags, sizeof *flags));
    const Arrays device = allocate(1 << 28, cudaMalloc);
    const int64_t shapes[][2] = {{1, 1 << 28},   {1, 99999999},  {16384, 16384},
                                 {10007, 20011}, {250000, 1000}, {500000, 300}};
    for (const auto &shape : shapes) {
        const int64_t rows = shape[0], columns = shape[1];
        const Arrays x = {device.a, device.b, device.out, rows * columns};
        race((rows > 1 ? "2D, " + std::to_string(rows) + " x " : "1D, ") + std::to_string(columns),
             x, {{"CUB", [&] { add_with_cub(x); }}, {"gpuadd", [&] {
                                                         add_with_gpuadd(x, rows, flags);
                                                     }}});
    }

    const Arrays host = allocate(1 << 26, cudaMallocHost);
    std::vector<cudaStream_t> streams(4);
    for (cudaStream_t &stream : streams)
        check(cudaStreamCreate(&stream));
    race("PCIe", host,
         {{"CUB on pinned memory", [&] { add_with_cub(host); }},
          {"gpuadd's kernel on pinned memory", [&] { add_with_gpuadd(host, 1, flags); }},
          {"Copy engines", [&] { add_with_copies(host, device, streams); }}});
}
