// Kernel 3: any strides, and any mix of dtypes. Threads count along out's flat index, N elements
// each, so short axes leave none idle. Each operand turns that index into its own offsets
// (core/offsets.h). Here is a float32 image of shape (4, 3) plus a colour of shape (3,):
//
//     thread        0            1             2
//     flat index    0  1  2  3   4  5  6  7    8  9 10 11
//     a's offset    0  4  8 12  16 20 24 28   32 36 40 44    contiguous: one load a thread
//     b's offset    0  4  8  0   4  8  0  4    8  0  4  8    gathered: one load an element
#include "common/accessor.cuh"

template <int N, bool Mixed>
__global__ void add_strided(const GRID_CONSTANT ga_strided_args args)
{
    const Operand &a = args.operand[GA_A], &b = args.operand[GA_B], &out = args.operand[GA_OUT];
    const uint32_t first = (blockIdx.x * blockDim.x + threadIdx.x) * N;
    wait_for_previous_kernel();

    // A grid-stride loop over all the elements as one row, usually of one iteration. If b repeats,
    // as the colour does, the planner makes the stride a multiple of b's size. A thread then
    // gathers b once for several iterations.
    PendingLoad from_b = {};
#pragma unroll 1
    for (uint32_t i = first; i < args.size; i += gridDim.x * blockDim.x * N) {
        const int count = count_before<N>(args.size, i);
        const PendingLoad from_a = Accessor<N, Mixed>{a, i, count}.load();
        if (i == first || !args.b_stays)
            from_b = Accessor<N, Mixed>{b, i, count}.load();
        from_b = {from_b.value()}; // shifted once, and left in .low for later iterations
        Accessor<N, Mixed>{out, i, count}.store(
            convert_and_add<N, Mixed>(args.dtypes, from_a.value(), from_b.low, args.flags));
    }
}

const ga_kernel_address ga_add_strided[] = FOR_EACH_VECTOR_SIZE(add_strided);
