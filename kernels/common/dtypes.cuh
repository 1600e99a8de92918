// The dtypes that add_strided and add_tiled are compiled for, and how those kernels add them.
//
// Their template arguments A and B are the types of a and b, and the sum and out have A's. Each
// dtype has an instantiation with itself, and so has each common mix (kernels.h). Other mixes share
// the type Any, which looks at the dtypes as it runs, and is slower.
#pragma once

#include "convert.cuh"
#include "dependent_launch.cuh"

// __grid_constant__ promises that no thread writes to a parameter, so none needs a copy of it.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#define GRID_CONSTANT
#else
#define GRID_CONSTANT __grid_constant__
#endif

// Stands for every dtype of up to that many bytes. Narrower ones fill the front of a vector.
template <int MostBytes>
struct Any {
    char bytes[MostBytes];
};

template <typename T>
constexpr bool is_any = std::is_same_v<T, Any<sizeof(T)>>;

template <typename T>
constexpr int fewest_bytes = is_any<T> ? 1 : sizeof(T);

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and a template
#define SAME_ADDRESS(ENUM, name, KIND, Part, Added, kernel) ADDRESS(kernel<Added, Added>),
#define MIX_ADDRESS(SUM, A, OTHER, B, kernel) ADDRESS(kernel<A, B>),
#define ANY_ADDRESS(bytes, kernel) ADDRESS(kernel<Any<bytes>, Any<bytes>>),
// NOLINTEND(bugprone-macro-parentheses)
#define EACH_PAIR(kernel) GA_EACH_DTYPE(SAME_ADDRESS, kernel) GA_EACH_MIX(MIX_ADDRESS, kernel)
#define EACH_ANY(kernel) GA_EACH_ANY(ANY_ADDRESS, kernel)

// The type that one load of that many bytes fills.
template <int Bytes>
using Word = std::conditional_t<Bytes == GA_VECTOR_BYTES, uint4, Unsigned<Bytes>>;

// Calls `use` with a Word of that many bytes, from FewestBytes to MostBytes.
template <int FewestBytes, int MostBytes, typename Use>
__device__ auto with_size(int bytes, Use use)
{
    if constexpr (MostBytes > FewestBytes)
        if (bytes < MostBytes)
            return with_size<FewestBytes, MostBytes / 2>(bytes, use);
    return use(Word<MostBytes>{});
}

// Adds inputs whose types are known.
template <typename A, typename B>
__device__ Vector promote_and_add(Vector a, Vector b, FpFlags *flags)
{
    if constexpr (std::is_same_v<A, B>)
        return add_vectors<A>(a, b, flags);
    else
        return add_vectors<A>(a, promote<A, B>(b, flags), flags);
}

// Converts both inputs to the sum's dtype, adds them, and converts the sum to out's.
template <typename A, typename B>
__device__ Vector convert_and_add(const ga_sum_dtypes &dtypes, Vector a, Vector b, FpFlags *flags)
{
    constexpr int N = vector_size<A>;
    if constexpr (is_any<A>) {
        const auto as = [&](ga_dtype to, Vector vector, ga_dtype from) {
            return from != to ? convert<N>(vector, from, to, flags) : vector;
        };
        a = as(dtypes.sum, a, dtypes.stored[GA_A]);
        b = as(dtypes.sum, b, dtypes.stored[GA_B]);
        const Vector sum = dtypes.is_copy ? a : with_type<N, false>(dtypes.sum, [&](auto item) {
            return add_vectors<decltype(item), N>(a, b, flags);
        });
        return as(dtypes.stored[GA_OUT], sum, dtypes.sum);
    } else {
        return promote_and_add<A, B>(a, b, flags);
    }
}
