// Kernel 3: any strides, and any mix of dtypes.
//
// Turning a flat index into offsets takes a division for each axis (core/offsets.h), which costs
// more than the sum does. So a thread does it once, and then moves along one axis, where each
// operand's next element lies a fixed stride further on. That is a grid-stride loop, unrolled so
// that its iterations fill one vector of 16 bytes. Here is a float32 image of shape (8, 3) plus a
// colour of shape (3,), with a grid stride of 2 rows:
//
//     row 0    t0 t1 t2    iteration 0
//     row 1    t3 t4 t5
//     row 2    t0 t1 t2    iteration 1: 6 elements on in a and out, and at the same place in b
//     row 3    t3 t4 t5
//     ...                  and so on, to iteration 3
//
// Neighbouring threads take neighbouring elements, so their accesses coalesce however short the
// rows are. Where out's rows are whole, aligned vectors, the kernel is Vectorized instead: a thread
// makes one iteration, on 16 bytes of one row. csrc/plan/strided_launch.c makes these choices.
#include "common/accessor.cuh"

template <typename A, typename B, bool Vectorized>
__global__ void add_strided(const GRID_CONSTANT ga_strided_args args)
{
    const uint32_t thread = blockIdx.x * blockDim.x + threadIdx.x;
    uint32_t offset[GA_OFFSETS];
    for (int which = 0; which < GA_OFFSETS; which++)
        offset[which] = args.offsets.start[which] + thread * args.offsets.stride[which];
#pragma unroll 1
    for (int i = 0; i < args.offsets.terms; i++) {
        const ga_offset_term &term = args.offsets.term[i];
        const uint32_t quotient = __umulhi(thread, term.multiplier) >> term.shift;
        for (int which = 0; which < GA_OFFSETS; which++)
            offset[which] += quotient * term.stride[which];
    }
    const int iterations = args.whole_iterations + (offset[GA_LOOP_INDEX] < args.remainder);

    constexpr int N = vector_size<A>;
    const Accessor<A, N, Vectorized> a{args.operand[GA_A], offset[GA_A], iterations};
    const Accessor<B, N, Vectorized> b{args.operand[GA_B], offset[GA_B], iterations};
    const Accessor<A, N, Vectorized> out{args.operand[GA_OUT], offset[GA_OUT], iterations};
    wait_for_previous_kernel();
    if (thread < args.threads && iterations > 0) {
        const Vector from_a = a.load(), from_b = b.load();
        out.store(convert_and_add<A, B>(args.dtypes, from_a, from_b, args.flags));
    }
}

template <typename A, typename B>
constexpr auto by_elements = add_strided<A, B, false>;
template <typename A, typename B>
constexpr auto by_vectors = add_strided<A, B, true>;

const ga_kernel_address ga_add_strided[] = {EACH_PAIR(by_elements) EACH_ANY(by_elements)};
const ga_kernel_address ga_add_strided_vectors[] = {EACH_PAIR(by_vectors) EACH_ANY(by_vectors)};
