// Kernel 4: tiles in shared memory, for large sums with transposed or broadcast inputs, or with
// narrow elements in unaligned rows.
//
// In a + b.T, threads that follow out's rows would each touch a different cache line of b. So a
// block takes a tile, a part of each axis, and first copies what it needs of each input to shared
// memory, in the order that the input is stored (common/shared_tile.cuh). Then it adds in the order
// of out. All global memory accesses coalesce, and a broadcast input is fetched once for the tile.
//
//     copy b: down the columns           add: along the rows
//         t0 t2 t4 t6                        t0 t0 t1 t1
//         t0 t2 t4 t6    __syncthreads()     t2 t2 t3 t3       (8 threads, each with N = 2)
//         t1 t3 t5 t7                        t4 t4 t5 t5
//         t1 t3 t5 t7                        t6 t6 t7 t7
//
// A thread's N elements need not lie in one row. Where rows are short, or do not start at aligned
// addresses, it takes a smaller word from each of several rows, and the warp's words still lie side
// by side. csrc/plan/tile_vectors.c and tile_shape.c make these choices.
#include "common/shared_tile.cuh"

using Args = ga_tiled_args;

// Takes a flat index apart, the lowest digit first. No division waits for another's result: the
// digits of 234 are 234 - 10 * (234 / 10), then 23 - 10 * (234 / 100), and so on.
struct Digits {
    uint32_t doubled, rest;

    __device__ explicit Digits(uint32_t flat) : doubled(2 * flat), rest(flat) {}

    __device__ uint32_t next(const ga_digit &digit)
    {
        const uint32_t before = rest;
        rest = __umulhi(doubled, digit.place.multiplier) >> digit.place.shift;
        return before + rest * digit.minus_base;
    }
};

// Where a block's tile lies, and where in it a thread starts.
struct Place {
    uint32_t tile_offset[2] = {}; // in each input
    uint32_t in_tile[2] = {};     // in its copy of each input
    uint32_t out_index = 0;       // in elements
    uint32_t along_vector = 0;    // the index along the vector's axis
    uint32_t left_in_loop = 0;    // how much of the loop's axis lies ahead
    bool is_inside;

    // blockIdx.x and threadIdx.x are flat indexes, with a digit for each axis. Before those, blocks
    // run down a band of tiles for each input, so that those in flight cover long stretches of it.
    __device__ explicit Place(const Args &args) : is_inside(threadIdx.x < args.threads)
    {
        Digits block(blockIdx.x), thread(threadIdx.x);
        const uint32_t in_band[] = {block.next(args.in_band[0]), block.next(args.in_band[1])};
#pragma unroll
        for (int i = 0; i < GA_TILE_AXES && (i < 2 || i < args.axes); i++) {
            const ga_tiled_axis &axis = args.axis[i];
            const uint32_t start = block.next(axis.block) * axis.block_stride +
                                   in_band[0] * axis.band_stride[0] +
                                   in_band[1] * axis.band_stride[1];
            const uint32_t digit = thread.next(axis.thread);
            const uint32_t index = start + digit * axis.thread_stride;
            for (int which = GA_A; which <= GA_B; which++) {
                tile_offset[which] += start * axis.stride[which];
                in_tile[which] += digit * axis.shared_stride[which];
            }
            out_index += index * axis.stride[GA_OUT];
            along_vector = i == args.vector_axis ? index : along_vector;
            left_in_loop = i == args.loop_axis ? axis.extent - index : left_in_loop;
            is_inside &= index < axis.extent;
        }
    }
};

// At an edge, this stores only the words that lie inside out. At the start of a row that is
// misaligned the position is below 0, which as an unsigned number is past the end too.
template <typename T, bool AtEdge>
__device__ void store_words(const ga_tiled_out &out, T *first, uint32_t position, Vector sum)
{
    with_size<sizeof(T), GA_VECTOR_BYTES>(out.word_bytes, [&](auto word) {
        char *to = reinterpret_cast<char *>(first);
#pragma unroll
        for (int i = 0; i < vector_size<decltype(word)>; i++) {
            if (!AtEdge || position < out.end)
                *reinterpret_cast<decltype(word) *>(to) =
                    bit_cast<Items<decltype(word)>>(sum).at[i];
            to += out.word_stride, position += out.word_position;
        }
    });
}

template <typename T>
__device__ void store(const ga_tiled_out &out, T *first, uint32_t position, Vector sum)
{
    if (position < out.end_of_one_store)
        *reinterpret_cast<uint4 *>(first) = bit_cast<uint4>(sum);
    else if (vector_size<T> > 4 && position < out.end_of_vectors)
        store_words<T, false>(out, first, position, sum);
    else
        store_words<T, true>(out, first, position, sum);
}

template <typename A, typename B>
__global__ void __launch_bounds__(GA_MAX_TILE_THREADS) add_tiled(const GRID_CONSTANT Args args)
{
    constexpr int N = vector_size<A>;
    Place place(args);
    wait_for_previous_kernel();
    SharedTile<A, N> a(args.input[GA_A], place.tile_offset[GA_A], place.in_tile[GA_A]);
    SharedTile<B, N> b(args.input[GA_B], place.tile_offset[GA_B], place.in_tile[GA_B]);
    wait_for_copies();
    __syncthreads();
    if (!place.is_inside)
        return;

    const ga_tiled_out &out = args.out;
    const uint32_t end =
        place.left_in_loop < args.loop_extent ? place.left_in_loop : args.loop_extent;
    A *to = reinterpret_cast<A *>(out.data) + place.out_index;
    uint32_t position = place.along_vector * out.index_position;
    Vector from_a = {}, from_b = {};
#pragma unroll 1
    for (uint32_t done = 0; done < end; done += args.loop_stride) {
        // As in 2_vectorized.cu, vectors count from the row's start, rounded down.
        const uint32_t misalignment = (out.misalignment + place.out_index - position) & out.mask;
        if (done == 0 || !a.input.stays)
            from_a = a.read(misalignment);
        if (done == 0 || !b.input.stays)
            from_b = b.read(misalignment);
        store(out, to - misalignment, position - misalignment,
              promote_and_add<A, B>(from_a, from_b, nullptr));
        a.advance(), b.advance();
        to += out.loop_stride;
        place.out_index += out.loop_stride, position += out.loop_position;
    }
}

const ga_kernel_address ga_add_tiled[] = {EACH_PAIR(add_tiled)};
