// The textbook sum of float32, in which every thread also writes down where and when it ran.
#include "sum.cuh"

// The hardware keeps these facts in special registers, which only PTX can name.
#ifdef __CUDACC__
__device__ inline int64_t clock_ns()
{
    int64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now) : : "memory");
    return now;
}

__device__ inline uint32_t multiprocessor()
{
    uint32_t sm;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
    return sm;
}

__device__ inline uint32_t lane()
{
    uint32_t lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    return lane;
}
#endif

__global__ void __launch_bounds__(1024) add_traced(const ga_kernel_args args)
{
    ga_thread_record record;
    record.start_ns = clock_ns();

    const int64_t x = (int64_t{blockIdx.x} * blockDim.x + threadIdx.x) * args.per_thread;
    const int64_t y = int64_t{blockIdx.y} * blockDim.y + threadIdx.y;
    const int64_t z = int64_t{blockIdx.z} * blockDim.z + threadIdx.z;
    record.index = (z * args.y.extent + y) * args.x.extent + x;
    record.active = x < args.x.extent && y < args.y.extent && z < args.z.extent;

    const float *a = reinterpret_cast<const float *>(args.data[GA_A]);
    const float *b = reinterpret_cast<const float *>(args.data[GA_B]);
    float *out = reinterpret_cast<float *>(args.data[GA_OUT]);
#pragma unroll 1
    for (int64_t i = 0; record.active && i < args.per_thread && x + i < args.x.extent; i++)
        out[record.index + i] = add(a[record.index + i], b[record.index + i], args.events);
    record.lifetime_ns = clock_ns() - record.start_ns;

    record.block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    record.thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    record.sm = multiprocessor();
    record.lane = lane();
    args.records[record.block * blockDim.x * blockDim.y * blockDim.z + record.thread] = record;
}

const ga_kernel_function ga_add_traced = add_traced;
