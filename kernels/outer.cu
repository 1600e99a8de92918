// The 2D kernel for a row plus a column. Its inputs stay in the cache, which leaves so little
// traffic that the index arithmetic would show. So a thread does that once for several rows.
#include "row.cuh"

template <typename T>
__global__ void add_outer(const ga_kernel_args args)
{
    const int64_t thread = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
    const unsigned first = (blockIdx.y * blockDim.y + threadIdx.y) * GA_OUTER_ROWS;

#pragma unroll 1
    for (unsigned row = first; row < first + GA_OUTER_ROWS && row < args.y.extent; row++)
        add_share<T>(args, row, thread);
}

const ga_kernel_function ga_add_outer[GA_DTYPES] = FOR_EACH_DTYPE(add_outer);
