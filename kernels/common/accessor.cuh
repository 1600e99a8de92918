// Loads and stores one vector of an operand, for add_strided.
#pragma once

#include "dtypes.cuh"

// A thread's view of one operand. Each iteration has `width` elements that are neighbours along x,
// and a vector holds as many iterations as fill it.
template <typename T, int N, bool Vectorized>
struct Accessor {
    static constexpr int width = Vectorized ? N : 1;

    const ga_strided_operand &operand;
    uint32_t offset; // of the thread's first element
    int last;        // the thread's last iteration

    __device__ Vector load(int first) const
    {
        if (!operand.data)
            return operand.scalar;
        return with_item([&](auto item) {
            using Item = decltype(item);
            using Whole = Word<width * sizeof item>;
            if (Vectorized && operand.is_aligned)
                return bit_cast<Vector>(Items<Whole>{{at<Whole>(first)}});
            if ((Vectorized ? operand.x_stride : operand.loop_stride) == 0)
                return repeat(at<Item>(first));
            // Past its last iteration a thread loads that one again, which needs no branch.
            Items<Item> items = {};
#pragma unroll
            for (int i = 0; i < N; i++)
                items.at[i] =
                    at<Item>(first + i / width < last ? first + i / width : last, i % width);
            return bit_cast<Vector>(items);
        });
    }

    __device__ void store(int first, Vector vector) const
    {
        with_item([&](auto item) {
            using Whole = std::conditional_t<Vectorized, Word<N * sizeof item>, decltype(item)>;
#pragma unroll
            for (int i = 0; i < N / width; i++)
                if (first + i <= last)
                    at<Whole>(first + i) = bit_cast<Items<Whole>>(vector).at[i];
        });
    }

    template <typename Item>
    __device__ Item &at(int iteration, int x = 0) const
    {
        const uint32_t index = offset + iteration * operand.loop_stride + x * operand.x_stride;
        return *reinterpret_cast<Item *>(operand.data + size_t{index} * fewest_bytes<T>);
    }

    // Calls `use` with a type as large as an element. The slowest instantiation gets a struct of
    // bytes, so that it can serve elements that are not aligned.
    template <typename Use>
    __device__ auto with_item(Use use) const
    {
        return with_size<fewest_bytes<T>, sizeof(T)>(operand.item_bytes, [&](auto word) {
            constexpr bool by_bytes = is_any<T> && N == 1 && !Vectorized;
            return use(std::conditional_t<by_bytes, Any<sizeof word>, decltype(word)>{});
        });
    }
};
