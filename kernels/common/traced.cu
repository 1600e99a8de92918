// The kernel behind trace: it runs a textbook kernel, and records where and when each thread ran.
#include "add.cuh"

// A kernel cannot call a kernel, so the same source is compiled here as device functions.
#define TRACED
#pragma push_macro("__global__")
#undef __global__
#define __global__ static __device__ // NOLINT(bugprone-reserved-identifier)
#include "../1_textbook.cu"          // NOLINT(bugprone-suspicious-include)
#pragma pop_macro("__global__")

// These are special registers, which only PTX can name.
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

struct Thread : FpFlags {
    bool passed_guard;
};

// A float whose sum notes that the thread got as far as adding.
struct Traced {
    float value;
};

__device__ inline Traced add(Traced a, Traced b, FpFlags *thread)
{
    static_cast<Thread *>(thread)->passed_guard = true;
    return {add(a.value, b.value, thread)};
}

__global__ void add_traced(const Traced *a, const Traced *b, Traced *out, Shape shape, FpFlags *,
                           int64_t per_thread, ga_thread_record *records)
{
    ga_thread_record record;
    Thread thread = {};
    record.start_ns = clock_ns();
    if (per_thread > 1)
        add_per_thread(a, b, out, shape, &thread, per_thread);
    else if (shape.slice_stride)
        add_3d(a, b, out, shape, &thread);
    else if (shape.row_stride)
        add_2d(a, b, out, shape, &thread);
    else
        add_1d(a, b, out, shape.width, &thread);
    record.lifetime_ns = clock_ns() - record.start_ns;

    const int64_t x = (int64_t{blockIdx.x} * blockDim.x + threadIdx.x) * per_thread;
    const int64_t y = int64_t{blockIdx.y} * blockDim.y + threadIdx.y;
    const int64_t z = int64_t{blockIdx.z} * blockDim.z + threadIdx.z;
    record.index = z * shape.slice_stride + y * shape.row_stride + x;
    record.active = thread.passed_guard;
    record.block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    record.thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    record.sm = multiprocessor();
    record.lane = lane();
    records[record.block * blockDim.x * blockDim.y * blockDim.z + record.thread] = record;
}

const ga_kernel_address ga_add_traced[] = {ADDRESS(add_traced)};
