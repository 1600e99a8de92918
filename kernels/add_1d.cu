// The 1D kernel: a line of threads, each adding 16 bytes.
#include "row.cuh"

template <typename T>
__global__ void add_1d(const ga_kernel_args args)
{
    // In 64 bits, since an int overflows at 2^31 elements.
    const int64_t thread = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;

    // The guard and the sum are in row.cuh, since a 2D row needs the same.
    add_share<T>(args, 0, thread);
}

const ga_kernel_function ga_add_1d[GA_DTYPES] = FOR_EACH_DTYPE(add_1d);
