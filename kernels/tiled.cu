// The tiled kernel, for an input that lies across out, as in a + b.T. A block reads its tile of
// that input the way it lies, along y, and turns it in shared memory. All traffic then coalesces.
#include "packet.cuh"

constexpr int width = GA_TILE_WIDTH, height = GA_TILE_HEIGHT;

template <int N, bool Mixed>
struct Tile {
    // Neighbouring threads write N rows apart. A spare vector between puts them in other banks.
    Vector groups[height / N][N * width + 1];

    __device__ char *row(int y) { return reinterpret_cast<char *>(&groups[y / N][y % N * width]); }

    // Each thread brings a packet that runs down one column.
    __device__ void fill(const ga_strided_args &args, const Operand &input, uint32_t left,
                         uint32_t top)
    {
        const int thread = static_cast<int>(threadIdx.y * width + threadIdx.x);
        const int x = thread / (height / N), y = thread % (height / N) * N;
        const int count = left + x < args.columns ? count_before<N>(args.rows, top + y) : 0;
        const Place<N, Mixed> place = {input, input.y, top + y, count,
                                       Offsets<1>(input.x, left + x)[0]};
        const Vector packet = place.load().cut();
        place.with_item([&](auto item) {
            using Item = decltype(item);
#pragma unroll
            for (int i = 0; i < N; i++)
                reinterpret_cast<Item *>(row(y) + sizeof(Vector) * width * i)[x] =
                    bit_cast<Items<Item>>(packet).at[i];
        });
    }

    // And takes away one that runs along a row.
    __device__ Window take(const Operand &input, uint32_t x)
    {
        const int item_bytes = item_bytes_of<N, Mixed>(input);
        return Window::around(row(threadIdx.y) + x * item_bytes, N * item_bytes);
    }
};

template <int N, bool Mixed>
__global__ void add_tiled(const __grid_constant__ ga_strided_args args)
{
    __shared__ Tile<N, Mixed> tiles[GA_OUT];
    const Operand &a = args.operand[GA_A], &b = args.operand[GA_B], &out = args.operand[GA_OUT];

    const int packets = width - args.ragged;
    const uint32_t left = blockIdx.x / GA_BAND_TILES * packets * N;
    const uint32_t top = (blockIdx.y * GA_BAND_TILES + blockIdx.x % GA_BAND_TILES) * height;
    if (top >= args.rows)
        return;
    const uint32_t y = top + threadIdx.y;
    const int32_t out_row = Offsets<1>(out.y, y)[0];

    // A ragged row's packets move right to the next boundary, which takes up the tile's last one.
    // The thread that is then left over sees to the elements before the row's first boundary.
    uint32_t x = left + threadIdx.x * N, end = y < args.rows ? args.columns : 0;
    if (args.ragged) {
        const unsigned item_bytes = item_bytes_of<N, Mixed>(out), bytes = N * item_bytes;
        const unsigned head = (bytes - past_boundary(out.data + out_row, bytes)) / item_bytes % N;
        const bool is_left_over = static_cast<int>(threadIdx.x) == packets;
        x = is_left_over ? left : x + head;
        end = is_left_over && head < end ? head : end;
    }
    const int count = count_before<N>(end, x);

    // The planner sees to it that b lies crosswise if only one input does.
    Window from_a = {};
    if (a.crosswise)
        tiles[GA_A].fill(args, a, left, top);
    else
        from_a = Place<N, Mixed>{a, a.x, x, count, Offsets<1>(a.y, y)[0]}.load();
    tiles[GA_B].fill(args, b, left, top);
    __syncthreads();

    if (count > 0) {
        if (a.crosswise)
            from_a = tiles[GA_A].take(a, x - left);
        const Vector sum =
            add_packets<N, Mixed>(args, from_a.cut(), tiles[GA_B].take(b, x - left).cut());
        Place<N, Mixed>{out, out.x, x, count, out_row}.store(sum);
    }
}

const ga_strided_function ga_add_tiled[2][GA_PACKET_SIZES] = FOR_EACH_PACKET(add_tiled);
