// The 2D kernel: y picks the row, and x the 16 bytes along it, so a warp's loads coalesce.
#include "row.cuh"

template <typename T>
__global__ void add_2d(const ga_kernel_args args)
{
    const int64_t thread = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
    const unsigned row = blockIdx.y * blockDim.y + threadIdx.y;

    if (row < args.y.extent)
        add_share<T>(args, row, thread);
}

const ga_kernel_function ga_add_2d[GA_DTYPES] = FOR_EACH_DTYPE(add_2d);
