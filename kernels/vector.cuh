// Sixteen bytes of elements: what one thread of a tuned kernel loads, adds and stores.
#pragma once

#include "core/widths.h"
#include "sum.cuh"

template <typename T>
struct alignas(GA_VECTOR_BYTES) Vector {
    static constexpr int size = GA_VECTOR_BYTES / sizeof(T);
    T item[size];
};

template <typename T>
__device__ Vector<T> add(Vector<T> a, Vector<T> b, ga_kernel_events *events)
{
    Vector<T> sum;
    bool finite = true;
#pragma unroll
    for (int i = 0; i < Vector<T>::size; i++) {
        sum.item[i] = a.item[i] + b.item[i];
        finite &= is_finite(sum.item[i]);
    }
    // One rare branch for the whole vector is all that exactness costs.
    if (!finite) {
#pragma unroll
        for (int i = 0; i < Vector<T>::size; i++)
            sum.item[i] = add(a.item[i], b.item[i], events);
    }
    return sum;
}

// One row of an operand: contiguous, or a single value that repeats.
template <typename T>
struct Row {
    T *start;
    bool repeats;

    __device__ Row(const ga_kernel_args &args, int which, int64_t y)
        : start(reinterpret_cast<T *>(args.data[which] + y * args.y.stride[which])),
          repeats(args.x.stride[which] == 0)
    {
    }

    __device__ T &operator[](int64_t x) const { return start[repeats ? 0 : x]; }

    // How many elements of its first line come before the row.
    __device__ int lead() const
    {
        return reinterpret_cast<uintptr_t>(start) % GA_LINE_BYTES / sizeof(T);
    }

    __device__ Vector<T> load(int64_t x) const
    {
        if (!repeats && reinterpret_cast<uintptr_t>(start + x) % GA_VECTOR_BYTES == 0)
            return bit_cast<Vector<T>>(*reinterpret_cast<const uint4 *>(start + x));
        Vector<T> vector;
#pragma unroll
        for (int i = 0; i < Vector<T>::size; i++)
            vector.item[i] = (*this)[x + i];
        return vector;
    }

    __device__ void store(int64_t x, Vector<T> vector) const
    {
        *reinterpret_cast<uint4 *>(start + x) = bit_cast<uint4>(vector);
    }
};

// One thread's share of row y. Shares count from the line before the row, which aligns every
// whole one however the row starts.
template <typename T>
__device__ void add_share(const ga_kernel_args &args, int64_t y, int64_t share)
{
    const Row<T> a(args, GA_A, y), b(args, GA_B, y), out(args, GA_OUT, y);
    const int64_t first = share * Vector<T>::size - out.lead();
    const int64_t end = first + Vector<T>::size;

    if (first >= 0 && end <= args.x.extent) {
        out.store(first, add(a.load(first), b.load(first), args.events));
        return;
    }
    // The threads at a row's ends have part of a vector, or none.
#pragma unroll 1
    for (int64_t x = first < 0 ? 0 : first; x < end && x < args.x.extent; x++)
        out[x] = add(a[x], b[x], args.events);
}
