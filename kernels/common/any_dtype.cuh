// What lets one kernel serve every dtype.
//
// N is the vector size: as many elements as fit 16 bytes in the widest dtype of a, b, out and the
// sum. Narrower ones fill the front of a vector. The dtypes are chosen at run time, so ten
// instantiations serve them all: for each N, one for Mixed dtypes and one that never converts.
#pragma once

#include "convert.cuh"
#include "dependent_launch.cuh"

// __grid_constant__ promises that no thread writes to a parameter, so none needs a copy of it.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#define GRID_CONSTANT
#else
#define GRID_CONSTANT __grid_constant__
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a template
#define ADDRESSES(kernel, mixed)                                                                   \
    ADDRESS(kernel<1, mixed>), ADDRESS(kernel<2, mixed>), ADDRESS(kernel<4, mixed>),               \
        ADDRESS(kernel<8, mixed>), ADDRESS(kernel<16, mixed>)
// NOLINTEND(bugprone-macro-parentheses)
#define FOR_EACH_VECTOR_SIZE(kernel) {ADDRESSES(kernel, false), ADDRESSES(kernel, true)}

// Calls `use` with an unsigned type of that many bytes, from FewestBytes to MostBytes.
template <int FewestBytes, int MostBytes, typename Use>
__device__ auto with_size(int bytes, Use use)
{
    if constexpr (MostBytes > FewestBytes)
        if (bytes < MostBytes)
            return with_size<FewestBytes, MostBytes / 2>(bytes, use);
    return use(std::conditional_t<MostBytes == GA_VECTOR_BYTES, uint4, Unsigned<MostBytes>>{});
}

// Converts both inputs to the sum's dtype, adds them, and converts the sum to out's.
template <int N, bool Mixed>
__device__ Vector convert_and_add(const ga_sum_dtypes &dtypes, Vector a, Vector b, FpFlags *flags)
{
    const auto as = [&](ga_dtype to, Vector vector, ga_dtype from) {
        return Mixed && from != to ? convert<N>(vector, from, to, flags) : vector;
    };
    a = as(dtypes.sum, a, dtypes.stored[GA_A]);
    b = as(dtypes.sum, b, dtypes.stored[GA_B]);
    const Vector sum = dtypes.is_copy ? b : with_type<N, false>(dtypes.sum, [&](auto item) {
        if constexpr (!Mixed && vector_size<decltype(item)> != N)
            __builtin_unreachable();
        return add_vectors<decltype(item), N>(a, b, flags);
    });
    return as(dtypes.stored[GA_OUT], sum, dtypes.sum);
}
