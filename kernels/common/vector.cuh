// A vector is 16 bytes in registers. Here is how to add two, and how to load one from anywhere.
#pragma once

#include "add.cuh"

using Vector = ga_vector;

// How many elements of a type fill a vector.
template <typename T>
constexpr int vector_size = GA_VECTOR_BYTES / sizeof(T);

// A vector, seen as its elements.
template <typename T>
struct Items {
    T at[vector_size<T>];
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
template <typename T, int N = vector_size<T>>
__device__ Vector add_vectors(Vector a, Vector b, FpFlags *flags)
{
    if constexpr (is_integer<T> && sizeof(T) < sizeof(uint32_t)) {
#pragma unroll
        for (int i = 0; i < vector_size<uint32_t>; i++)
            a.word[i] = add_within_word<T>(a.word[i], b.word[i]);
        return a;
    } else if constexpr (sizeof(T) == 2 && N > 1) {
        return add_vectors<Pair<T>, N / 2>(a, b, flags);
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
        if (__builtin_expect(!finite, false)) {
#pragma unroll
            for (int i = 0; i < N; i++)
                sum.at[i] = add(x.at[i], y.at[i], flags);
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

// A GPU loads 16 bytes only from a multiple of 16. So the bytes at 20 to 35, say, take two loads,
// from 16 and from 32, and a shift by 4. That adds no traffic, as the next thread loads from 32
// too. The shift waits until value(), so that a thread can ask for both inputs before it stalls on
// one. A vector that needs no shift is simply `low`.
struct PendingLoad {
    Vector low, high = {};
    unsigned skip = 0;

    static __device__ PendingLoad unaligned(const void *start)
    {
        const unsigned skip = past_boundary(start, GA_VECTOR_BYTES);
        const char *aligned = static_cast<const char *>(start) - skip;
        PendingLoad load = {load_vector(aligned), {}, skip};
        if (skip != 0)
            load.high = load_vector(aligned + GA_VECTOR_BYTES);
        return load;
    }

    __device__ Vector value() const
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
