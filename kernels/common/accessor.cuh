// Loads and stores a thread's N elements of an operand that may have any strides and dtype.
#pragma once

#include "any_dtype.cuh"

using Operand = ga_strided_operand;

__device__ inline uint32_t fast_divide(const ga_offset_term &term, uint32_t index)
{
    return __umulhi(index, term.multiplier) >> term.shift;
}

template <int N>
struct Offsets {
    uint32_t at[N];

    // Of N elements from `first` on, by the formula in core/offsets.h.
    __device__ Offsets(const ga_offset_calculator &calculator, uint32_t first)
    {
#pragma unroll
        for (int i = 0; i < N; i++)
            at[i] = (first + i) * calculator.stride;
#pragma unroll 1
        for (int j = 0; j < calculator.terms; j++) {
#pragma unroll
            for (int i = 0; i < N; i++)
                at[i] += fast_divide(calculator.term[j], first + i) * calculator.term[j].bytes;
        }
    }

    __device__ int32_t operator[](int i) const { return static_cast<int32_t>(at[i]); }
};

template <typename T>
__device__ Vector zero_extend(T value)
{
    return bit_cast<Vector>(Items<T>{{value}});
}

template <int N, bool Mixed>
struct Accessor {
    const Operand &operand;
    uint32_t first; // the flat index of the first
    int count;      // how many of the N elements exist
    const ga_offset_calculator &calculator = operand.offsets;

    // The cheapest way that serves, from one load down to one for each byte.
    __device__ PendingLoad load() const
    {
        if (operand.vectors_aligned && count == N)
            return {with_vector_type(
                [&](auto whole) { return zero_extend(element<decltype(whole)>(offset())); })};
        if (!operand.data)
            return {operand.scalar};
        if (count < N)
            return {gather_bytes()};
        // Up to N = 4, gathering costs less than testing whether the elements are contiguous.
        if ((N > 4 || calculator.terms == 0) && is_in_one_row()) {
            const int32_t start = offset();
            if (calculator.stride == item_bytes() && is_safe_to_overread(start))
                return PendingLoad::unaligned(operand.data + start, bytes());
            if (calculator.stride == 0 && operand.items_aligned)
                return {with_item_type(
                    [&](auto item) { return repeat(element<decltype(item)>(start)); })};
        }
        return {operand.items_aligned ? gather() : gather_bytes()};
    }

    __device__ void store(Vector vector) const
    {
        const int32_t start = offset();
        if (count == N && (operand.vectors_aligned || is_aligned_at(start)))
            with_vector_type([&](auto whole) {
                element<decltype(whole)>(start) = bit_cast<Items<decltype(whole)>>(vector).at[0];
            });
        else if (count == N && operand.items_aligned)
            scatter(vector);
        else
            scatter_bytes(vector);
    }

    __device__ int32_t offset(int i = 0) const { return Offsets<1>(calculator, first + i)[0]; }

    template <typename T>
    __device__ T &element(int32_t offset) const
    {
        return *reinterpret_cast<T *>(operand.data + offset);
    }

    template <typename Use>
    __device__ auto with_vector_type(Use use) const
    {
        return with_size<N, GA_VECTOR_BYTES>(bytes(), use);
    }

    template <typename Use>
    __device__ auto with_item_type(Use use) const
    {
        return with_size<1, GA_VECTOR_BYTES / N>(item_bytes(), use);
    }

    __device__ int item_bytes() const { return Mixed ? operand.item_bytes : GA_VECTOR_BYTES / N; }
    __device__ int bytes() const { return N * item_bytes(); }

    // Every divisor is a multiple of the first, so no term changes unless the first does.
    __device__ bool is_in_one_row() const
    {
        const ga_offset_term &term = calculator.term[0];
        return calculator.terms == 0 ||
               fast_divide(term, first) == fast_divide(term, first + N - 1);
    }

    __device__ bool is_aligned_at(int32_t offset) const
    {
        return is_in_one_row() && calculator.stride == item_bytes() &&
               past_boundary(operand.data + offset, bytes()) == 0;
    }

    __device__ bool is_safe_to_overread(int32_t offset) const
    {
        return static_cast<uint32_t>(offset) - operand.first_safe < operand.safe_offsets;
    }

    // Calls `use` with each element's index in the vector and its offset. Working out only a few
    // offsets at a time saves registers, and so lets more threads run.
    template <typename Use>
    __device__ void for_each_offset(Use use) const
    {
        constexpr int few = N < 4 ? N : 4;
#pragma unroll
        for (int done = 0; done < N; done += few) {
            const Offsets<few> offsets(calculator, first + done);
#pragma unroll
            for (int i = 0; i < few; i++)
                use(done + i, offsets[i]);
        }
    }

    __device__ Vector gather() const
    {
        return with_item_type([&](auto item) {
            using Item = decltype(item);
            Items<Item> items = {};
            for_each_offset([&](int i, int32_t offset) { items.at[i] = element<Item>(offset); });
            return bit_cast<Vector>(items);
        });
    }

    __device__ void scatter(Vector vector) const
    {
        with_item_type([&](auto item) {
            using Item = decltype(item);
            const auto items = bit_cast<Items<Item>>(vector);
            for_each_offset([&](int i, int32_t offset) { element<Item>(offset) = items.at[i]; });
        });
    }

    // The elements that do not exist are 0, which raises no floating-point flag.
    __device__ Vector gather_bytes() const
    {
        __uint128_t bits = 0;
#pragma unroll 1
        for (int i = count - 1; i >= 0; i--) {
            const uint8_t *bytes = &element<uint8_t>(offset(i));
#pragma unroll 1
            for (int byte = item_bytes() - 1; byte >= 0; byte--)
                bits = bits << 8 | bytes[byte];
        }
        return bit_cast<Vector>(bits);
    }

    __device__ void scatter_bytes(Vector vector) const
    {
        auto bits = bit_cast<__uint128_t>(vector);
#pragma unroll 1
        for (int i = 0; i < count; i++) {
            uint8_t *bytes = &element<uint8_t>(offset(i));
#pragma unroll 1
            for (int byte = 0; byte < item_bytes(); byte++, bits >>= 8)
                bytes[byte] = static_cast<uint8_t>(bits);
        }
    }
};

// How many of N elements from `first` on come before `end`.
template <int N>
__device__ int count_before(uint32_t end, uint32_t first)
{
    return first >= end ? 0 : end - first < N ? static_cast<int>(end - first) : N;
}
