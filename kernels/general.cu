// The general kernel: any strides and stored types. Threads line up along out's flat index, so
// short axes cost nothing, and each operand finds its own way to the same elements.
#include "packet.cuh"

template <int N, bool Mixed>
__global__ void add_general(const __grid_constant__ ga_strided_args args)
{
    const Operand &a = args.operand[GA_A], &b = args.operand[GA_B], &out = args.operand[GA_OUT];
    const uint32_t first = (blockIdx.x * blockDim.x + threadIdx.x) * N;

    // Mostly one turn. Where b is a pattern that repeats, such as a colour over an image, the grid
    // spans whole patterns, and a thread gathers its part once for several turns.
    Window from_b = {};
#pragma unroll 1
    for (uint32_t i = first; i < args.columns; i += gridDim.x * blockDim.x * N) {
        const int count = count_before<N>(args.columns, i);
        const Window from_a = Place<N, Mixed>{a, a.x, i, count}.load();
        if (i == first || !args.b_stays)
            from_b = Place<N, Mixed>{b, b.x, i, count}.load();
        from_b = {from_b.cut()};
        Place<N, Mixed>{out, out.x, i, count}.store(
            add_packets<N, Mixed>(args, from_a.cut(), from_b.low));
    }
}

const ga_strided_function ga_add_general[2][GA_PACKET_SIZES] = FOR_EACH_PACKET(add_general);
