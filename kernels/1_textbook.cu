// Kernel 1: the textbook's kernel, which block= launches. A thread works out its index, checks that
// it is inside the arrays, and adds one pair. With n = 10 and blocks of 4 threads:
//
//     blockIdx.x    0        1        2
//     threadIdx.x   0 1 2 3  0 1 2 3  0 1 2 3
//     i             0 1 2 3  4 5 6 7  8 9 - -    the guard stops the last two
#include "common/add.cuh"

template <typename T>
__global__ void add_1d(const T *a, const T *b, T *out, int64_t n, FpFlags *flags)
{
    int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; // an int would overflow at 2^31
    if (i < n)
        out[i] = add(a[i], b[i], flags); // a[i] + b[i], with NumPy's NaN bits
}

// x runs along a row, so that neighbouring threads touch neighbouring elements.
template <typename T>
__global__ void add_2d(const T *a, const T *b, T *out, Shape shape, FpFlags *flags)
{
    int64_t x = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
    int64_t y = int64_t{blockIdx.y} * blockDim.y + threadIdx.y;
    int64_t i = y * shape.row_stride + x;
    if (x < shape.width && y < shape.height)
        out[i] = add(a[i], b[i], flags);
}

template <typename T>
__global__ void add_3d(const T *a, const T *b, T *out, Shape shape, FpFlags *flags)
{
    int64_t x = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
    int64_t y = int64_t{blockIdx.y} * blockDim.y + threadIdx.y;
    int64_t z = int64_t{blockIdx.z} * blockDim.z + threadIdx.z;
    int64_t i = z * shape.slice_stride + y * shape.row_stride + x;
    if (x < shape.width && y < shape.height && z < shape.depth)
        out[i] = add(a[i], b[i], flags);
}

// For per_thread=: a thread adds several neighbours along x, on a grid of any dimensions.
template <typename T>
__global__ void add_per_thread(const T *a, const T *b, T *out, Shape shape, FpFlags *flags,
                               int64_t per_thread)
{
    int64_t first = (int64_t{blockIdx.x} * blockDim.x + threadIdx.x) * per_thread;
    int64_t y = int64_t{blockIdx.y} * blockDim.y + threadIdx.y;
    int64_t z = int64_t{blockIdx.z} * blockDim.z + threadIdx.z;
    if (y >= shape.height || z >= shape.depth)
        return;
#pragma unroll 1
    for (int64_t x = first; x < first + per_thread && x < shape.width; x++) {
        int64_t i = z * shape.slice_stride + y * shape.row_stride + x;
        out[i] = add(a[i], b[i], flags);
    }
}

#ifndef TRACED // common/traced.cu includes the kernels above, and needs no function pointers
const ga_kernel_address ga_add_1d[] = FOR_EACH_DTYPE(add_1d);
const ga_kernel_address ga_add_2d[] = FOR_EACH_DTYPE(add_2d);
const ga_kernel_address ga_add_3d[] = FOR_EACH_DTYPE(add_3d);
const ga_kernel_address ga_add_per_thread[] = FOR_EACH_DTYPE(add_per_thread);
#endif
