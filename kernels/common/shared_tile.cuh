// An input's tile in shared memory: how a block copies it there, and how a thread reads from it.
//
// The copy is the same array with the gaps between its rows made small. Each stride keeps its
// remainder modulo 16, so every element lies as far past a multiple of 16 bytes as it does in
// global memory. Rows of any alignment can then be copied in whole, aligned vectors. Here are two
// rows of 5 floats that are 1,000 bytes apart, and in the copy 56:
//
//     global    0 | a a a a | a - - - |    ...    992 | - - b b | b b b - |
//     shared    0 | a a a a | a - - - | unused |   48 | - - b b | b b b - |
//
// Reads at a tile's edge may fetch bytes that are not elements. Their sums are never stored.
#pragma once

#include "dtypes.cuh"
#include "tiled_args.h"

extern __shared__ uint4 shared_memory[];

// An address in shared memory has 32 bits.
template <typename T>
__device__ T &in_shared(uint32_t address)
{
    return *static_cast<T *>(__cvta_shared_to_generic(address));
}

// From compute capability 8.0 on, a thread starts all its copies before it waits for any. They go
// through the L1 cache (.ca), or two threads that share a 32-byte sector would each fetch it.
__device__ inline void copy_vector(uint32_t to, const char *from)
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.ca.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from) : "memory");
#else
    in_shared<uint4>(to) = *reinterpret_cast<const uint4 *>(from);
#endif
}

__device__ inline void wait_for_copies()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

template <typename T, int N>
struct SharedTile {
    const ga_tiled_input &input;
    uint32_t position; // of the thread's first element

    // Starts this thread's share of the copy.
    __device__ SharedTile(const ga_tiled_input &input, uint32_t tile_offset, uint32_t in_tile)
        : input(input)
    {
        const uint32_t source = input.source + tile_offset;
        const uint32_t start = __cvta_generic_to_shared(shared_memory) + input.start +
                               past_boundary(input.data + source, GA_VECTOR_BYTES);
        position = start + input.first_element + in_tile;
        uint32_t highest = 0;
        for_each_vector(start, source, [&](uint32_t to, uint32_t from) {
            highest = from > highest ? from : highest;
            if (from < input.end_of_vectors)
                copy_vector(to, input.data + from);
        });
        if (highest < input.end_of_vectors)
            return;
        // At the two ends of the whole input, a vector may lie partly outside it, or wholly.
        for_each_vector(start, source, [&](uint32_t to, uint32_t from) {
            if (from < input.end_of_vectors ||
                from + GA_VECTOR_BYTES > input.bytes + GA_VECTOR_BYTES)
                return;
            Items<char> bytes = {};
#pragma unroll
            for (uint32_t i = 0; i < GA_VECTOR_BYTES; i++)
                bytes.at[i] = from + i < input.bytes ? input.data[from + i] : char{0};
            in_shared<uint4>(to) = bit_cast<uint4>(bytes);
        });
    }

    // Both offsets are by the formula in core/offsets.h, and are then rounded down.
    template <typename Use>
    __device__ void for_each_vector(uint32_t start, uint32_t source, Use use) const
    {
#pragma unroll 1
        for (uint32_t i = threadIdx.x; i < input.vectors; i += blockDim.x) {
            uint32_t from = source + i * GA_VECTOR_BYTES, to = start + i * GA_VECTOR_BYTES;
#pragma unroll
            for (int j = 0; j < GA_TILE_AXES + 2 && (j % 2 || j == 0 || j < input.terms); j++) {
                const uint32_t quotient = __umulhi(2 * i, input.term[j].multiplier);
                from += quotient * input.term[j].global_bytes;
                to += quotient * input.term[j].shared_bytes;
            }
            use(to - to % GA_VECTOR_BYTES, from - to % GA_VECTOR_BYTES);
        }
    }

    __device__ Vector read(uint32_t misalignment) const
    {
        const uint32_t at = position - misalignment * input.x_stride;
        if (input.access == GA_READ_WORDS)
            return with_size<sizeof(T), N * sizeof(T)>(
                input.word_bytes, [&](auto word) { return gather<decltype(word)>(at); });
        if (input.access == GA_READ_ONE)
            return repeat(in_shared<Word<sizeof(T)>>(at));
        return N > 4 && input.access == GA_READ_UNALIGNED ? read_unaligned(at) : input.scalar;
    }

    __device__ void advance() { position += input.loop_stride; }

    template <typename Part>
    __device__ Vector gather(uint32_t at) const
    {
        Items<Part> words = {{in_shared<Part>(at)}};
#pragma unroll
        for (int i = 1; i < static_cast<int>(N * sizeof(T) / sizeof(Part)); i++)
            words.at[i] = in_shared<Part>(at + input.word_offset[i]);
        return bit_cast<Vector>(words);
    }

    // Five aligned words hold any 16 bytes.
    static __device__ Vector read_unaligned(uint32_t at)
    {
        const uint32_t *word = &in_shared<uint32_t>(at - at % 4);
        Vector vector;
#pragma unroll
        for (int i = 0; i < 4; i++)
            vector.word[i] = (uint64_t{word[i + 1]} << 32 | word[i]) >> at % 4 * 8;
        return vector;
    }
};
