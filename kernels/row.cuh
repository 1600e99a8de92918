// What a thread of the 1D or 2D kernel does with its row: the guard and the sum.
#pragma once

#include "vector.cuh"

// One row of an input: contiguous, or a single value that repeats.
template <typename T>
struct Input {
    const T *start;
    const Vector &scalar;
    bool repeats;

    __device__ Input(const ga_kernel_args &args, int which, int64_t y)
        : start(reinterpret_cast<const T *>(args.data[which] + y * args.y.stride[which])),
          scalar(args.scalar[which]), repeats(args.x.stride[which] == 0)
    {
    }

    __device__ T operator[](int64_t x) const
    {
        return start ? start[repeats ? 0 : x] : bit_cast<Items<T>>(scalar).at[0];
    }

    __device__ Vector vector(int64_t x) const
    {
        return repeats ? repeat((*this)[0]) : load_vector(start + x);
    }

    __device__ Window window(int64_t x) const
    {
        return repeats ? Window{repeat((*this)[0])} : Window::around(start + x);
    }
};

template <typename T>
__device__ Vector add_at(const ga_kernel_args &args, Input<T> a, Input<T> b, int64_t x)
{
    if (args.lined_up)
        return add_vectors<T>(a.vector(x), b.vector(x), args.events);
    const Window around_a = a.window(x), around_b = b.window(x);
    return add_vectors<T>(around_a.cut(), around_b.cut(), args.events);
}

// One thread's share of row y. Shares count from the line before out's row, which aligns every
// whole one however the row starts.
template <typename T>
__device__ void add_share(const ga_kernel_args &args, int64_t y, int64_t share)
{
    const Input<T> a(args, GA_A, y), b(args, GA_B, y);
    T *out = reinterpret_cast<T *>(args.data[GA_OUT] + y * args.y.stride[GA_OUT]);
    const int lead = past_boundary(out, GA_LINE_BYTES) / sizeof(T);
    const int64_t first = share * lanes<T> - lead;
    const int64_t end = first + lanes<T>;

    // The window on a misaligned input reaches into the shares on both sides.
    const int margin = args.lined_up ? 0 : lanes<T>;
    if (first >= margin && end <= args.x.extent - margin) {
        *reinterpret_cast<uint4 *>(out + first) = bit_cast<uint4>(add_at(args, a, b, first));
        return;
    }
    // The threads at a row's ends go element by element, or have nothing to do.
#pragma unroll 1
    for (int64_t x = first < 0 ? 0 : first; x < end && x < args.x.extent; x++)
        out[x] = add(a[x], b[x], args.events);
}
