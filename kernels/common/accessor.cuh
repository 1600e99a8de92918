// Loads and stores a thread's vector of one operand, for add_strided.
#pragma once

#include "dtypes.cuh"

// A vector is N elements that lie operand.stride apart. If Vectorized, all N exist, and are a part
// of one row. Otherwise they lie along the loop's axis, and there is one for each iteration.
template <typename T, int N, bool Vectorized>
struct Accessor {
    const ga_strided_operand &operand;
    uint32_t offset; // of the vector's first element
    int iterations;

    __device__ Vector load() const
    {
        if (!operand.data)
            return operand.scalar;
        return with_item([&](auto item) {
            using Item = decltype(item);
            using Whole = Word<N * sizeof item>;
            if (Vectorized && operand.is_aligned)
                return bit_cast<Vector>(Items<Whole>{{at<Whole>(0)}});
            if (operand.stride == 0)
                return repeat(at<Item>(0));
            // The last element stands in for those that do not exist, which saves a branch each.
            Items<Item> items = {};
#pragma unroll
            for (int i = 0; i < N; i++)
                items.at[i] = at<Item>(Vectorized ? i : min(i, iterations - 1));
            return bit_cast<Vector>(items);
        });
    }

    __device__ void store(Vector vector) const
    {
        with_item([&](auto item) {
            using Item = decltype(item);
            using Whole = Word<N * sizeof item>;
            if constexpr (Vectorized) {
                at<Whole>(0) = bit_cast<Items<Whole>>(vector).at[0];
            } else {
#pragma unroll
                for (int i = 0; i < N; i++)
                    if (i < iterations)
                        at<Item>(i) = bit_cast<Items<Item>>(vector).at[i];
            }
        });
    }

    template <typename Item>
    __device__ Item &at(int i) const
    {
        const size_t index = offset + i * operand.stride;
        return *reinterpret_cast<Item *>(operand.data + index * fewest_bytes<T>);
    }

    // Calls `use` with a type as large as an element. For Any, that is chosen at run time.
    // add_strided<Any<16>, Any<16>, false> also serves unaligned elements, so it moves bytes.
    template <typename Use>
    __device__ auto with_item(Use use) const
    {
        return with_size<fewest_bytes<T>, sizeof(T)>(operand.item_bytes, [&](auto word) {
            constexpr bool by_bytes = is_any<T> && N == 1 && !Vectorized;
            return use(std::conditional_t<by_bytes, Any<sizeof word>, decltype(word)>{});
        });
    }
};
