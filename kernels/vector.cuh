// A vector is 16 bytes in registers. Here is how to add two, and how to load one from anywhere.
#pragma once

#include "sum.cuh"

using Vector = ga_vector;

// How many elements of a type fill a vector.
template <typename T>
constexpr int lanes = GA_VECTOR_BYTES / sizeof(T);

// A vector, seen as its elements.
template <typename T>
struct Items {
    T at[lanes<T>];
};

template <typename T>
__device__ Vector repeat(T value)
{
    Items<T> items;
#pragma unroll
    for (T &item : items.at)
        item = value;
    return bit_cast<Vector>(items);
}

// Adds all the small integers in a word at once. With its top bit left out, none can carry into
// its neighbour.
template <typename T>
__device__ uint32_t add_within_word(uint32_t a, uint32_t b)
{
    constexpr uint32_t tops = sizeof(T) == 1 ? 0x80808080 : 0x80008000;
    if constexpr (std::is_same_v<T, Bool>)
        return (((((a | b) & ~tops) + ~tops) | a | b) & tops) >> 7;
    else
        return ((a & ~tops) + (b & ~tops)) ^ ((a ^ b) & tops);
}

// Adds the first N elements.
template <typename T, int N = lanes<T>>
__device__ Vector add_vectors(Vector a, Vector b, ga_kernel_events *events)
{
    if constexpr (is_integer<T> && sizeof(T) < sizeof(uint32_t)) {
#pragma unroll
        for (int i = 0; i < lanes<uint32_t>; i++)
            a.word[i] = add_within_word<T>(a.word[i], b.word[i]);
        return a;
    } else if constexpr (sizeof(T) == 2 && N > 1) {
        return add_vectors<Pair<T>, N / 2>(a, b, events);
    } else {
        const auto x = bit_cast<Items<T>>(a), y = bit_cast<Items<T>>(b);
        Items<T> sum = x;
        bool finite = true;
#pragma unroll
        for (int i = 0; i < N; i++) {
            sum.at[i] = plus(x.at[i], y.at[i]);
            finite &= is_finite(sum.at[i]);
        }
        // One rare branch for the whole vector is all that exactness costs.
        if (!finite) {
#pragma unroll
            for (int i = 0; i < N; i++)
                sum.at[i] = add(x.at[i], y.at[i], events);
        }
        return bit_cast<Vector>(sum);
    }
}

// How far an address lies past a multiple of `bytes`, which is a power of two.
__device__ inline unsigned past_boundary(const void *address, unsigned bytes)
{
    return reinterpret_cast<uintptr_t>(address) & (bytes - 1);
}

__device__ inline Vector load_vector(const void *aligned)
{
    return bit_cast<Vector>(*static_cast<const uint4 *>(aligned));
}

// A GPU loads a vector only from a multiple of 16. One that starts anywhere else is cut out of the
// two around it, and the cache makes the second free: it is the next thread's first.
// Loading and cutting are apart, so that a thread can ask for both inputs before it waits for one.
struct Window {
    Vector low, high = {};
    unsigned skip = 0;

    static __device__ Window around(const void *start, unsigned bytes = GA_VECTOR_BYTES)
    {
        const unsigned skip = past_boundary(start, GA_VECTOR_BYTES);
        const char *aligned = static_cast<const char *>(start) - skip;
        Window window = {load_vector(aligned), {}, skip};
        if (skip + bytes > GA_VECTOR_BYTES)
            window.high = load_vector(aligned + GA_VECTOR_BYTES);
        return window;
    }

    __device__ Vector cut() const
    {
        if (skip == 0)
            return low;
        // Registers cannot be indexed, so the words move by 8 bytes, then by 4, then by the rest.
        uint32_t word[] = {low.word[0],  low.word[1],  low.word[2],  low.word[3],
                           high.word[0], high.word[1], high.word[2], high.word[3]};
#pragma unroll
        for (int i = 0; i < 6; i++)
            word[i] = skip & 8 ? word[i + 2] : word[i];
#pragma unroll
        for (int i = 0; i < 5; i++)
            word[i] = skip & 4 ? word[i + 1] : word[i];
        Vector vector;
#pragma unroll
        for (int i = 0; i < 4; i++)
            vector.word[i] = (uint64_t{word[i + 1]} << 32 | word[i]) >> skip % 4 * 8;
        return vector;
    }
};
