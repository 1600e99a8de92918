// The kernels behind block=. A thread works out its index, checks it on every axis, and adds.
// The three arrays are dense and have one shape, so one offset serves them all.
#include "sum.cuh"

// Any block that the GPU allows must run, so the compiler has to fit the largest in the registers.
#define ANY_BLOCK __launch_bounds__(1024)

// A thread's elements of the row that starts `offset` bytes into each array.
template <typename T>
__device__ void add_elements(const ga_kernel_args &args, int64_t offset, int64_t thread)
{
    const T *a = reinterpret_cast<const T *>(args.data[GA_A] + offset);
    const T *b = reinterpret_cast<const T *>(args.data[GA_B] + offset);
    T *out = reinterpret_cast<T *>(args.data[GA_OUT] + offset);

    const int64_t first = thread * args.per_thread;
#pragma unroll 1
    for (int64_t i = first; i < first + args.per_thread && i < args.x.extent; i++)
        out[i] = add(a[i], b[i], args.events);
}

template <typename T>
__global__ void ANY_BLOCK textbook_1d(const ga_kernel_args args)
{
    const int64_t x = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;

    add_elements<T>(args, 0, x);
}

template <typename T>
__global__ void ANY_BLOCK textbook_2d(const ga_kernel_args args)
{
    const int64_t x = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
    const int64_t y = int64_t{blockIdx.y} * blockDim.y + threadIdx.y;

    if (y < args.y.extent)
        add_elements<T>(args, y * args.y.stride[GA_OUT], x);
}

template <typename T>
__global__ void ANY_BLOCK textbook_3d(const ga_kernel_args args)
{
    const int64_t x = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
    const int64_t y = int64_t{blockIdx.y} * blockDim.y + threadIdx.y;
    const int64_t z = int64_t{blockIdx.z} * blockDim.z + threadIdx.z;

    if (y < args.y.extent && z < args.z.extent)
        add_elements<T>(args, z * args.z.stride[GA_OUT] + y * args.y.stride[GA_OUT], x);
}

const ga_kernel_function ga_textbook_1d[GA_DTYPES] = FOR_EACH_DTYPE(textbook_1d);
const ga_kernel_function ga_textbook_2d[GA_DTYPES] = FOR_EACH_DTYPE(textbook_2d);
const ga_kernel_function ga_textbook_3d[GA_DTYPES] = FOR_EACH_DTYPE(textbook_3d);
