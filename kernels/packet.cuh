// A packet is N elements of an operand, neighbours by flat index, in the front of a vector.
// N is as many as fit of the sum's widest type. All else, even the types, is settled at run time,
// except whether they are Mixed: the usual sum, of one type, then pays nothing for converting.
#pragma once

#include "convert.cuh"

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a template
#define FOR_EACH_PACKET_SIZE(kernel, mixed)                                                        \
    {kernel<1, mixed>, kernel<2, mixed>, kernel<4, mixed>, kernel<8, mixed>, kernel<16, mixed>}
// NOLINTEND(bugprone-macro-parentheses)
#define FOR_EACH_PACKET(kernel)                                                                    \
    {FOR_EACH_PACKET_SIZE(kernel, false), FOR_EACH_PACKET_SIZE(kernel, true)}

using Operand = ga_strided_operand;

__device__ inline uint32_t jumps_before(const ga_jump &jump, uint32_t index)
{
    return __umulhi(index, jump.multiplier) >> jump.shift;
}

template <int N>
struct Offsets {
    uint32_t at[N];

    // Of N elements from `first` on, by the formula in core/walk.h.
    __device__ Offsets(const ga_walk &walk, uint32_t first, int32_t origin = 0)
    {
#pragma unroll
        for (int i = 0; i < N; i++)
            at[i] = origin + (first + i) * walk.step;
#pragma unroll 1
        for (int j = 0; j < walk.jumps; j++) {
#pragma unroll
            for (int i = 0; i < N; i++)
                at[i] += jumps_before(walk.jump[j], first + i) * walk.jump[j].bytes;
        }
    }

    __device__ int32_t operator[](int i) const { return static_cast<int32_t>(at[i]); }
};

// Calls `use` with an unsigned type of that many bytes, from FewestBytes to MostBytes.
template <int FewestBytes, int MostBytes, typename Use>
__device__ auto with_size(int bytes, Use use)
{
    if constexpr (MostBytes > FewestBytes)
        if (bytes < MostBytes)
            return with_size<FewestBytes, MostBytes / 2>(bytes, use);
    return use(std::conditional_t<MostBytes == GA_VECTOR_BYTES, uint4, Unsigned<MostBytes>>{});
}

template <typename T>
__device__ Vector in_front(T value)
{
    return bit_cast<Vector>(Items<T>{{value}});
}

template <int N, bool Mixed>
__device__ int item_bytes_of(const Operand &operand)
{
    return Mixed ? operand.item_bytes : GA_VECTOR_BYTES / N;
}

// Where a packet lies in its operand.
template <int N, bool Mixed>
struct Place {
    const Operand &operand;
    const ga_walk &walk;
    uint32_t first; // the index along the walk
    int count;      // how many of the N elements exist
    int32_t origin = 0;

    // The cheapest way that serves, from one load down to one for each byte.
    __device__ Window load() const
    {
        if (operand.lined_up && count == N)
            return {with_whole(
                [&](auto whole) { return in_front(element<decltype(whole)>(offset())); })};
        if (!operand.data)
            return {operand.scalar};
        if (count < N)
            return {gather_bytes()};
        // Four loads take fewer instructions than finding out whether one would do.
        if ((N > 4 || walk.jumps == 0) && is_one_run()) {
            const int32_t start = offset();
            if (walk.step == item_bytes() && has_room_for_window(start))
                return Window::around(operand.data + start, bytes());
            if (walk.step == 0 && operand.aligned)
                return {
                    with_item([&](auto item) { return repeat(element<decltype(item)>(start)); })};
        }
        return {operand.aligned ? gather() : gather_bytes()};
    }

    __device__ void store(Vector packet) const
    {
        const int32_t start = offset();
        if (count == N && (operand.lined_up || is_lined_up_here(start)))
            with_whole([&](auto whole) {
                element<decltype(whole)>(start) = bit_cast<Items<decltype(whole)>>(packet).at[0];
            });
        else if (count == N && operand.aligned)
            scatter(packet);
        else
            scatter_bytes(packet);
    }

    __device__ int32_t offset(int i = 0) const { return Offsets<1>(walk, first + i, origin)[0]; }

    template <typename T>
    __device__ T &element(int32_t offset) const
    {
        return *reinterpret_cast<T *>(operand.data + offset);
    }

    template <typename Use>
    __device__ auto with_whole(Use use) const
    {
        return with_size<N, GA_VECTOR_BYTES>(bytes(), use);
    }

    template <typename Use>
    __device__ auto with_item(Use use) const
    {
        return with_size<1, GA_VECTOR_BYTES / N>(item_bytes(), use);
    }

    __device__ int item_bytes() const { return item_bytes_of<N, Mixed>(operand); }
    __device__ int bytes() const { return N * item_bytes(); }

    // Every longer period is a multiple of the first, so no jump comes without that one.
    __device__ bool is_one_run() const
    {
        const ga_jump &jump = walk.jump[0];
        return walk.jumps == 0 || jumps_before(jump, first) == jumps_before(jump, first + N - 1);
    }

    __device__ bool is_lined_up_here(int32_t offset) const
    {
        return is_one_run() && walk.step == item_bytes() &&
               past_boundary(operand.data + offset, bytes()) == 0;
    }

    __device__ bool has_room_for_window(int32_t offset) const
    {
        return static_cast<uint32_t>(offset) - operand.first_window < operand.windows;
    }

    // Calls `use` with each element's place in the packet and its offset. Working out only a few
    // offsets at a time spares registers, and so lets more threads run.
    template <typename Use>
    __device__ void for_each_offset(Use use) const
    {
        constexpr int few = N < 4 ? N : 4;
#pragma unroll
        for (int done = 0; done < N; done += few) {
            const Offsets<few> offsets(walk, first + done, origin);
#pragma unroll
            for (int i = 0; i < few; i++)
                use(done + i, offsets[i]);
        }
    }

    __device__ Vector gather() const
    {
        return with_item([&](auto item) {
            using Item = decltype(item);
            Items<Item> items = {};
            for_each_offset([&](int i, int32_t offset) { items.at[i] = element<Item>(offset); });
            return bit_cast<Vector>(items);
        });
    }

    __device__ void scatter(Vector packet) const
    {
        with_item([&](auto item) {
            using Item = decltype(item);
            const auto items = bit_cast<Items<Item>>(packet);
            for_each_offset([&](int i, int32_t offset) { element<Item>(offset) = items.at[i]; });
        });
    }

    // The elements that do not exist are 0, which raises no floating-point event.
    __device__ Vector gather_bytes() const
    {
        __uint128_t packet = 0;
#pragma unroll 1
        for (int i = count - 1; i >= 0; i--) {
            const uint8_t *bytes = &element<uint8_t>(offset(i));
#pragma unroll 1
            for (int byte = item_bytes() - 1; byte >= 0; byte--)
                packet = packet << 8 | bytes[byte];
        }
        return bit_cast<Vector>(packet);
    }

    __device__ void scatter_bytes(Vector vector) const
    {
        auto packet = bit_cast<__uint128_t>(vector);
#pragma unroll 1
        for (int i = 0; i < count; i++) {
            uint8_t *bytes = &element<uint8_t>(offset(i));
#pragma unroll 1
            for (int byte = 0; byte < item_bytes(); byte++, packet >>= 8)
                bytes[byte] = static_cast<uint8_t>(packet);
        }
    }
};

// How many of N elements from `first` on come before `end`.
template <int N>
__device__ int count_before(uint32_t end, uint32_t first)
{
    return first >= end ? 0 : end - first < N ? static_cast<int>(end - first) : N;
}

// From two packets as they are stored to their sum as it will be.
template <int N, bool Mixed>
__device__ Vector add_packets(const ga_strided_args &args, Vector a, Vector b)
{
    const auto as = [&](ga_dtype to, Vector packet, ga_dtype from) {
        return Mixed && from != to ? convert<N>(packet, from, to, args.events) : packet;
    };
    a = as(args.dtype, a, args.operand[GA_A].dtype);
    b = as(args.dtype, b, args.operand[GA_B].dtype);
    const Vector sum = args.copies ? b : with_type<N, false>(args.dtype, [&](auto item) {
        if constexpr (!Mixed && lanes<decltype(item)> != N)
            __builtin_unreachable();
        return add_vectors<decltype(item), N>(a, b, args.events);
    });
    return as(args.operand[GA_OUT].dtype, sum, args.dtype);
}
