// Kernel 4: a transposed input, as in a + b.T. Threads that follow out's rows would each touch a
// different cache line of b. So a block first copies a tile of b to shared memory in the order that
// b is stored, and then reads it in the order of out. All global memory accesses then coalesce.
//     load: down the columns             read: along the rows
//         t0 t2 t4 t6                        t0 t0 t1 t1
//         t0 t2 t4 t6    __syncthreads()     t2 t2 t3 t3       (8 threads, each with N = 2)
//         t1 t3 t5 t7                        t4 t4 t5 t5
//         t1 t3 t5 t7                        t6 t6 t7 t7
#include "common/accessor.cuh"

// The block, in threads. A tile is N times as wide, in elements.
constexpr int width = GA_TILE_WIDTH, height = GA_TILE_HEIGHT;

template <int N, bool Mixed>
struct Tile {
    // Neighbouring threads write N rows apart. Pad each group of N rows by one vector, to avoid
    // bank conflicts.
    Vector groups[height / N][N * width + 1];

    __device__ char *row(int y) { return reinterpret_cast<char *>(&groups[y / N][y % N * width]); }

    // Each thread loads N elements that run down one column.
    __device__ void load(const ga_strided_args &args, const Operand &input, uint32_t left,
                         uint32_t top)
    {
        const int thread = static_cast<int>(threadIdx.y * width + threadIdx.x);
        const int x = thread / (height / N), y = thread % (height / N) * N;
        const int count = left + x < args.columns ? count_before<N>(args.rows, top + y) : 0;
        const Accessor<N, Mixed> column = {input, input.y_offsets, top + y, count,
                                           Offsets<1>(input.x_offsets, left + x)[0]};
        const Vector loaded = column.load().value();
        column.with_item_type([&](auto item) {
            using Item = decltype(item);
#pragma unroll
            for (int i = 0; i < N; i++)
                reinterpret_cast<Item *>(row(y) + sizeof(Vector) * width * i)[x] =
                    bit_cast<Items<Item>>(loaded).at[i];
        });
    }

    // And later reads N that run along a row.
    __device__ PendingLoad read(const Operand &input, uint32_t x)
    {
        const int item_bytes = item_bytes_of<N, Mixed>(input);
        return PendingLoad::unaligned(row(threadIdx.y) + x * item_bytes, N * item_bytes);
    }
};

template <int N, bool Mixed>
__global__ void add_transposed(const __grid_constant__ ga_strided_args args)
{
    __shared__ Tile<N, Mixed> tiles[2];
    const Operand &a = args.operand[GA_A], &b = args.operand[GA_B], &out = args.operand[GA_OUT];

    // If out's rows are unaligned, tiles are 7 vectors apart and not 8. That leaves room for each
    // row's threads to shift right, until their stores are aligned.
    const int vectors = width - args.unaligned_rows;

    // Blocks run down a band of 8 tiles before they move right, so that those in flight together
    // cover long stretches of memory in both directions.
    const uint32_t left = blockIdx.x / GA_BAND_TILES * vectors * N;
    const uint32_t top = (blockIdx.y * GA_BAND_TILES + blockIdx.x % GA_BAND_TILES) * height;
    if (top >= args.rows)
        return;
    const uint32_t y = top + threadIdx.y;
    const int32_t out_row = Offsets<1>(out.y_offsets, y)[0];

    // The shift leaves the eighth thread over. In the leftmost tile it adds the row's head, the
    // elements before the first aligned address, and in the others it idles.
    uint32_t x = left + threadIdx.x * N, end = y < args.rows ? args.columns : 0;
    if (args.unaligned_rows) {
        const unsigned item_bytes = item_bytes_of<N, Mixed>(out), bytes = N * item_bytes;
        const unsigned head = (bytes - past_boundary(out.data + out_row, bytes)) / item_bytes % N;
        const bool is_left_over = static_cast<int>(threadIdx.x) == vectors;
        x = is_left_over ? left : x + head;
        end = is_left_over && head < end ? head : end;
    }
    const int count = count_before<N>(end, x);

    // If only one input is transposed, the planner has made it b.
    PendingLoad from_a = {};
    if (a.transposed)
        tiles[GA_A].load(args, a, left, top);
    else
        from_a = Accessor<N, Mixed>{a, a.x_offsets, x, count, Offsets<1>(a.y_offsets, y)[0]}.load();
    tiles[GA_B].load(args, b, left, top);
    __syncthreads();

    if (count > 0) {
        if (a.transposed)
            from_a = tiles[GA_A].read(a, x - left);
        const Vector sum =
            convert_and_add<N, Mixed>(args, from_a.value(), tiles[GA_B].read(b, x - left).value());
        Accessor<N, Mixed>{out, out.x_offsets, x, count, out_row}.store(sum);
    }
}

const ga_kernel_address ga_add_transposed[] = FOR_EACH_VECTOR_SIZE(add_transposed);
