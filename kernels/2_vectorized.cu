// Kernel 2: each thread adds 16 bytes, with one load for each input and one store. Wide loads keep
// more bytes in flight, which is what fills the memory bus. It is for operands of one dtype that
// are contiguous, or that have long rows which are each contiguous or one repeated value.
//
// A 16-byte store must be aligned, and a row may start anywhere. So threads count from the row's
// start rounded down to 128 bytes, which also starts each warp on a cache line. Here are 13 floats
// that start 24 bytes past that in all three arrays, a misalignment of 6 elements:
//
//     thread     0        1        2        3         4           5
//     element    - - - -  - - 0 1  2 3 4 5  6 7 8 9   10 11 12 -  - - - -
//                idle     singly   vector   vector    singly      idle
#include "common/dependent_launch.cuh"
#include "common/vector.cuh"

// One row of an input: contiguous, or a single value that repeats.
template <typename T>
struct Input {
    const T *start;
    const Vector &scalar;
    bool repeats;

    __device__ Input(const ga_vectorized_args &args, int which, int64_t y)
        : start(reinterpret_cast<const T *>(args.data[which] + y * args.y.stride[which])),
          scalar(args.scalar[which]), repeats(args.x.stride[which] == 0)
    {
    }

    __device__ Vector repeated() const { return start ? repeat(*start) : scalar; }

    __device__ Vector vector(int64_t x) const
    {
        return repeats ? repeated() : load_vector(start + x);
    }

    __device__ PendingLoad unaligned(int64_t x) const
    {
        return repeats ? PendingLoad{repeated()} : PendingLoad::unaligned(start + x);
    }

    // Loads only some elements of the vector at x. The others are 0, which raises no flag.
    __device__ Vector part(int64_t x, int from, int to) const
    {
        if (repeats)
            return repeated();
        Items<T> items = {};
#pragma unroll
        for (int i = 0; i < vector_size<T>; i++)
            if (i >= from && i < to)
                items.at[i] = start[x + i];
        return bit_cast<Vector>(items);
    }
};

template <typename T>
__device__ Vector add_at(const ga_vectorized_args &args, Input<T> a, Input<T> b, int64_t x)
{
    if (args.aligned)
        return add_vectors<T>(a.vector(x), b.vector(x), args.flags);
    const PendingLoad from_a = a.unaligned(x), from_b = b.unaligned(x);
    return add_vectors<T>(from_a.value(), from_b.value(), args.flags);
}

// Adds one thread's 16 bytes of row y.
template <typename T>
__device__ void add_in_row(const ga_vectorized_args &args, int64_t y, int64_t vector_index)
{
    const Input<T> a(args, GA_A, y), b(args, GA_B, y);
    T *out = reinterpret_cast<T *>(args.data[GA_OUT] + y * args.y.stride[GA_OUT]);
    const int misalignment = past_boundary(out, GA_LINE_BYTES) / sizeof(T);
    const int64_t first = vector_index * vector_size<T> - misalignment;
    const int64_t end = first + vector_size<T>;
    const int64_t length = y < args.y.extent ? args.x.extent : 0;
    wait_for_previous_kernel();

    // An input that is not aligned like out takes two loads (common/vector.cuh). They also read
    // some bytes on both sides, which must lie inside the row.
    const int margin = args.aligned ? 0 : vector_size<T>;
    if (first >= margin && end <= length - margin) {
        *reinterpret_cast<uint4 *>(out + first) = bit_cast<uint4>(add_at(args, a, b, first));
        return;
    }
    if (end <= 0 || first >= length || length == 0)
        return;

    // A thread at a row's end loads and stores its elements one by one.
    const int from = first < 0 ? -first : 0;
    const int to = end > length ? length - first : vector_size<T>;
    const Vector sum = add_vectors<T>(a.part(first, from, to), b.part(first, from, to), args.flags);
#pragma unroll
    for (int i = 0; i < vector_size<T>; i++)
        if (i >= from && i < to)
            out[first + i] = bit_cast<Items<T>>(sum).at[i];
}

template <typename T>
__global__ void add_vectorized_1d(const ga_vectorized_args args)
{
    add_in_row<T>(args, 0, int64_t{blockIdx.x} * blockDim.x + threadIdx.x);
}

// y picks the row and x runs along it, so a warp's loads coalesce.
template <typename T>
__global__ void add_vectorized_2d(const ga_vectorized_args args)
{
    const int64_t x = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
    add_in_row<T>(args, blockIdx.y * blockDim.y + threadIdx.y, x);
}

// A contiguous matrix plus a row that is too short for the 2D grid, as an image plus a colour. The
// matrix runs as one long row, along which b is periodic. The grid covers whole periods, so a
// thread meets the same elements of b in each iteration of its grid-stride loop, and gathers them
// once.
template <typename T>
__global__ void add_periodic(const ga_vectorized_args args)
{
    const T *a = reinterpret_cast<const T *>(args.data[GA_A]);
    const T *b = reinterpret_cast<const T *>(args.data[GA_B]);
    T *out = reinterpret_cast<T *>(args.data[GA_OUT]);
    const int64_t size = args.x.extent * args.y.extent;
    const int period = static_cast<int>(args.x.extent);
    int64_t first = (int64_t{blockIdx.x} * blockDim.x + threadIdx.x) * vector_size<T>;
    int x = static_cast<int>(first % period);
    wait_for_previous_kernel();

    Items<T> from_b;
#pragma unroll
    for (T &item : from_b.at) {
        item = b[x];
        x = x + 1 < period ? x + 1 : 0;
    }
    const int64_t grid_stride = int64_t{gridDim.x} * blockDim.x * vector_size<T>;
#pragma unroll 1
    for (; first + vector_size<T> <= size; first += grid_stride)
        *reinterpret_cast<uint4 *>(out + first) = bit_cast<uint4>(
            add_vectors<T>(load_vector(a + first), bit_cast<Vector>(from_b), args.flags));
#pragma unroll 1
    for (; first < size; first++) // one thread has the elements that are left over
        out[first] = add(a[first], b[first % period], args.flags);
}

const ga_kernel_address ga_add_vectorized_1d[] = FOR_EACH_DTYPE(add_vectorized_1d);
const ga_kernel_address ga_add_vectorized_2d[] = FOR_EACH_DTYPE(add_vectorized_2d);
// Only the first three dtypes, of one byte, need it: bool, int8 and uint8.
static_assert(GA_BOOL == 0 && GA_INT8 == 1 && GA_UINT8 == 2);
const ga_kernel_address ga_add_periodic[GA_DTYPES] = {
    ADDRESS(add_periodic<Bool>), ADDRESS(add_periodic<uint8_t>), ADDRESS(add_periodic<uint8_t>)};
