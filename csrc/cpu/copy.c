/* Copies between host arrays of any strides, dtypes and byte orders. */
#include <string.h>

#include "core/overlap.h"
#include "cpu/cpu.h"

enum {
    CONVERSION_ELEMENTS = 512, /* two buffers of the widest type stay in the level 1 cache */
    STRIP_COLUMNS = 8,         /* rows a power of two apart share a cache set, which holds 8 */
    SMALL_TILE = 128,          /* fewer elements are moved sooner than their tile is found */
    MOST_PASSES = 8,           /* more passes over the memory cost as much as finding tiles */
};

/* Where the elements of a tile of rows and columns lie. */
typedef struct {
    char *data;
    int64_t row_stride, stride;
} tile_layout;

/* Inlined for each size, which turns the memcpy into one load and one store. */
static inline __attribute__((always_inline)) void
move_items(tile_layout to, tile_layout from, int64_t rows, int64_t columns, int64_t item)
{
    for (int64_t y = 0; y < rows; y++) {
        char *restrict to_row = to.data + y * to.row_stride;
        const char *restrict from_row = from.data + y * from.row_stride;
#pragma GCC unroll 4
        for (int64_t x = 0; x < columns; x++)
            memcpy(to_row + x * to.stride, from_row + x * from.stride, item);
    }
}

/* With strides that it knows, the compiler moves several elements with one instruction. */
static inline __attribute__((always_inline)) void
move_items_of(tile_layout to, tile_layout from, int64_t rows, int64_t columns, int64_t item)
{
    const tile_layout adjacent = {to.data, to.row_stride, item};
    if (to.stride == item && from.stride == 0 && columns > STRIP_COLUMNS)
        move_items(adjacent, (tile_layout){from.data, from.row_stride, 0}, rows, columns, item);
    else if (to.stride == item && columns == STRIP_COLUMNS)
        move_items(adjacent, from, rows, STRIP_COLUMNS, item);
    else if (to.stride == item && columns == 2)
        move_items(adjacent, from, rows, 2, item);
    else
        move_items(to, from, rows, columns, item);
}

static bool is_contiguous(tile_layout layout, int64_t rows, int64_t columns, int64_t item)
{
    return layout.stride == item && (rows == 1 || layout.row_stride == columns * item);
}

static void move_rows(tile_layout to, tile_layout from, int64_t rows, int64_t columns, int64_t item)
{
    const int64_t row_bytes = columns * item;
    if (to.stride == item && from.stride == item) {
        /* A short row of 2, 4, 8 or 16 bytes moves as one element. */
        if (row_bytes <= GA_MAX_ITEM_BYTES && row_bytes == ga_floor_pow2(row_bytes)) {
            to.stride = to.row_stride, from.stride = from.row_stride;
            item = row_bytes, columns = rows, rows = 1;
        } else if (columns > STRIP_COLUMNS) {
            for (int64_t y = 0; y < rows; y++)
                memcpy(to.data + y * to.row_stride, from.data + y * from.row_stride, row_bytes);
            return;
        }
    }
    switch (item) {
    case 1: move_items_of(to, from, rows, columns, 1); break;
    case 2: move_items_of(to, from, rows, columns, 2); break;
    case 4: move_items_of(to, from, rows, columns, 4); break;
    case 8: move_items_of(to, from, rows, columns, 8); break;
    default: move_items(to, from, rows, columns, GA_MAX_ITEM_BYTES); break;
    }
}

static void move(tile_layout to, tile_layout from, int64_t rows, int64_t columns, int64_t item)
{
    if (to.stride == item && from.row_stride == item && from.stride != 0 &&
        to.row_stride >= columns * item &&
        ga_transpose(to.data, to.row_stride, from.data, from.stride, rows, columns, item))
        return;
    /* A row that repeats, such as one colour for every pixel, is moved once and then doubled. */
    const bool repeats = from.row_stride == 0 && is_contiguous(to, rows, columns, item);
    move_rows(to, from, repeats ? 1 : rows, columns, item);
    for (int64_t done = 1; repeats && done < rows; done *= 2)
        memcpy(to.data + done * to.row_stride, to.data, ga_min(done, rows - done) * to.row_stride);
}

/* Gathers, swaps, casts, swaps and scatters, leaving out each stage that is not needed. */
static unsigned convert(const ga_problem *copy, tile_layout to, tile_layout from, int64_t rows,
                        int64_t columns)
{
    _Alignas(64) char buffers[2][CONVERSION_ELEMENTS * GA_MAX_ITEM_BYTES];
    const ga_operand *source = &copy->operand[GA_A], *target = &copy->operand[GA_OUT];
    const int64_t from_item = ga_item_bytes(source->dtype), to_item = ga_item_bytes(target->dtype);
    const int64_t count = rows * columns;
    unsigned flags = 0;

    char *run = from.data;
    if (source->swapped || source->dtype == target->dtype ||
        !is_contiguous(from, rows, columns, from_item)) {
        run = buffers[0];
        move((tile_layout){run, columns * from_item, from_item}, from, rows, columns, from_item);
    }
    if (source->swapped)
        ga_swap_bytes(run, source->dtype, count);
    if (source->dtype != target->dtype) {
        char *cast = is_contiguous(to, rows, columns, to_item) ? to.data : buffers[1];
        flags = ga_cast(cast, target->dtype, run, source->dtype, count);
        run = cast;
    }
    if (target->swapped)
        ga_swap_bytes(run, target->dtype, count);
    if (run != to.data)
        move(to, (tile_layout){run, columns * to_item, to_item}, rows, columns, to_item);
    return flags;
}

static tile_layout layout_of(const ga_problem *tile, int which, int row_axis)
{
    return (tile_layout){
        .data = tile->operand[which].data,
        .row_stride = row_axis < 0 ? 0 : tile->axis[row_axis].stride[which],
        .stride = tile->axis[tile->ndim - 1].stride[which],
    };
}

/* Tiles along another axis are fewer, but pass over the memory once for each row of this tile: 16
 * times for a shape of (n, 16, 7). */
static bool is_too_small(int64_t rows, int64_t columns)
{
    return rows * columns < (rows > MOST_PASSES ? SMALL_TILE / 2 : SMALL_TILE);
}

/* The axis to loop over with the last. If the nearest makes small tiles, the longest makes fewer.
 * But that changes the order of the writes, which matters if elements of out share memory. */
static int choose_row_axis(const ga_problem *copy, int transposed)
{
    const int last = copy->ndim - 1;
    int axis = transposed >= 0 ? transposed : last - 1;
    if (last < 2 || !is_too_small(copy->axis[axis].extent, copy->axis[last].extent) ||
        ga_out_overlaps_itself(copy))
        return axis;
    for (int i = 0; i < last; i++)
        axis = copy->axis[i].extent > copy->axis[axis].extent ? i : axis;
    return axis;
}

/* A transpose that goes element by element goes in narrow strips, for the cache's sake. */
static bool needs_strips(const ga_problem *copy, int row_axis, bool converts)
{
    const ga_axis rows = copy->axis[row_axis];
    const int64_t item = ga_item_bytes(copy->operand[GA_A].dtype);
    const bool transposes_blocks = !converts && rows.stride[GA_A] == item && item < GA_VECTOR_BYTES;
    return rows.extent >= 2L * STRIP_COLUMNS && !transposes_blocks;
}

/* Cuts into tiles of the last axis and the rows' axis. Where those are whole, a tile also has
 * layers along a third axis. Either of the two is -1 if there is none. */
static void split_in_tiles(ga_split *split, const ga_problem *copy, bool converts, int *row_axis,
                           int *layer_axis)
{
    const int last = copy->ndim - 1, transposed = ga_transposed_axis(copy);
    const int64_t most = converts ? CONVERSION_ELEMENTS : INT64_MAX;
    const int rows = *row_axis = choose_row_axis(copy, transposed);
    const bool in_strips = rows >= 0 && rows == transposed && needs_strips(copy, rows, converts);
    for (int i = 0; i < last; i++)
        split->shape[i] = 1;
    split->shape[last] = ga_min(copy->axis[last].extent, in_strips ? STRIP_COLUMNS : most);
    if (rows >= 0)
        split->shape[rows] = ga_min(copy->axis[rows].extent, most / split->shape[last]);
    *layer_axis = converts || in_strips ? -1 : last - 1 - (rows == last - 1);
    if (*layer_axis >= 0)
        split->shape[*layer_axis] = copy->axis[*layer_axis].extent;
    ga_split_count(split, copy);
}

static void move_layers(tile_layout to, tile_layout from, ga_axis layers, int64_t rows,
                        int64_t columns, int64_t item)
{
    for (int64_t z = 0; z < layers.extent; z++) {
        move(to, from, rows, columns, item);
        to.data += layers.stride[GA_OUT];
        from.data += layers.stride[GA_A];
    }
}

unsigned ga_copy(const ga_problem *copy, bool non_temporal)
{
    const ga_operand *source = &copy->operand[GA_A], *target = &copy->operand[GA_OUT];
    if (non_temporal && ga_problem_is_contiguous(copy, GA_A) &&
        ga_problem_is_contiguous(copy, GA_OUT)) {
        const ga_simd *simd = ga_simd_supported(0);
        ga_loop_non_temporally(simd->copy, (ga_row){target->data, source->data, source->data,
                                                    .bytes = ga_problem_bytes(copy)});
        simd->store_fence();
        return 0;
    }
    const bool converts = source->dtype != target->dtype || source->swapped != target->swapped;
    ga_problem merged, tile;
    ga_problem_assign(&merged, copy);
    ga_problem_merge(&merged);
    ga_split split;
    int row_axis = -1, layer_axis = -1;
    split_in_tiles(&split, &merged, converts, &row_axis, &layer_axis);

    unsigned flags = 0;
    for (int64_t i = 0; i < split.pieces; i++) {
        ga_split_piece(&split, &merged, i, &tile);
        const tile_layout to = layout_of(&tile, GA_OUT, row_axis);
        const tile_layout from = layout_of(&tile, GA_A, row_axis);
        const int64_t rows = row_axis < 0 ? 1 : tile.axis[row_axis].extent;
        const int64_t columns = tile.axis[tile.ndim - 1].extent;
        if (converts)
            flags |= convert(&tile, to, from, rows, columns);
        else
            move_layers(to, from, layer_axis < 0 ? (ga_axis){.extent = 1} : tile.axis[layer_axis],
                        rows, columns, ga_item_bytes(source->dtype));
    }
    return flags;
}

static unsigned copy_if_packed(const ga_matrix *matrix, const ga_problem *piece, int which,
                               bool non_temporal)
{
    if (!matrix->packed[which])
        return 0;
    ga_problem copy;
    ga_matrix_as_copy(matrix, piece, which, &copy);
    return ga_copy(&copy, non_temporal);
}

unsigned ga_pack_inputs(const ga_matrix *matrix, const ga_problem *piece, bool non_temporal)
{
    const unsigned flags = copy_if_packed(matrix, piece, GA_A, non_temporal);
    return flags | copy_if_packed(matrix, piece, GA_B, non_temporal);
}

unsigned ga_unpack_output(const ga_matrix *matrix, const ga_problem *piece, bool non_temporal)
{
    return copy_if_packed(matrix, piece, GA_OUT, non_temporal);
}
