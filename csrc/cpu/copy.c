#include "cpu/copy.h"

#include <string.h>

#include "core/integers.h"
#include "core/split.h"
#include "cpu/cast.h"
#include "cpu/simd.h"

enum {
    CONVERSION_ELEMENTS = 512, /* two buffers of the widest type stay in the level 1 cache */
    STRIP_COLUMNS = 8,         /* rows a power of two apart share a cache set, which holds 8 */
};

/* Where the elements of a block of rows and columns lie. */
typedef struct {
    char *data;
    int64_t row_stride, step;
} block_layout;

/* Inlined for each size, which turns the memcpy into one load and one store. */
static inline __attribute__((always_inline)) void
move_items(block_layout to, block_layout from, int64_t rows, int64_t columns, size_t item)
{
    for (int64_t y = 0; y < rows; y++) {
        char *restrict to_row = to.data + y * to.row_stride;
        const char *restrict from_row = from.data + y * from.row_stride;
#pragma GCC unroll 4
        for (int64_t x = 0; x < columns; x++)
            memcpy(to_row + x * to.step, from_row + x * from.step, item);
    }
}

static bool is_dense(block_layout layout, int64_t rows, int64_t columns, int64_t item)
{
    return layout.step == item && (rows == 1 || layout.row_stride == columns * item);
}

static void move_rows(block_layout to, block_layout from, int64_t rows, int64_t columns,
                      int64_t item)
{
    if (to.step == item && from.step == item && columns > STRIP_COLUMNS) {
        for (int64_t y = 0; y < rows; y++)
            memcpy(to.data + y * to.row_stride, from.data + y * from.row_stride, columns * item);
        return;
    }
    switch (item) {
    case 1: move_items(to, from, rows, columns, 1); break;
    case 2: move_items(to, from, rows, columns, 2); break;
    case 4: move_items(to, from, rows, columns, 4); break;
    case 8: move_items(to, from, rows, columns, 8); break;
    default: move_items(to, from, rows, columns, GA_MAX_ITEM_BYTES); break;
    }
}

static void move(block_layout to, block_layout from, int64_t rows, int64_t columns, int64_t item)
{
    /* A row that repeats, such as one colour for every pixel, is moved once and then doubled. */
    const bool repeats = from.row_stride == 0 && is_dense(to, rows, columns, item);
    move_rows(to, from, repeats ? 1 : rows, columns, item);
    for (int64_t done = 1; repeats && done < rows; done *= 2)
        memcpy(to.data + done * to.row_stride, to.data, ga_min(done, rows - done) * to.row_stride);
}

/* Gathers, swaps, casts, swaps and scatters, leaving out each step that is not needed. */
static unsigned convert(const ga_problem *copy, block_layout to, block_layout from, int64_t rows,
                        int64_t columns)
{
    _Alignas(64) char buffers[2][CONVERSION_ELEMENTS * GA_MAX_ITEM_BYTES];
    const ga_operand *source = &copy->operand[GA_A], *target = &copy->operand[GA_OUT];
    const int64_t from_item = ga_item_bytes(source->dtype), to_item = ga_item_bytes(target->dtype);
    const int64_t count = rows * columns;
    unsigned events = 0;

    char *run = from.data;
    if (source->swapped || source->dtype == target->dtype ||
        !is_dense(from, rows, columns, from_item)) {
        run = buffers[0];
        move((block_layout){run, columns * from_item, from_item}, from, rows, columns, from_item);
    }
    if (source->swapped)
        ga_swap_bytes(run, source->dtype, count);
    if (source->dtype != target->dtype) {
        char *cast = is_dense(to, rows, columns, to_item) ? to.data : buffers[1];
        events = ga_cast(cast, target->dtype, run, source->dtype, count);
        run = cast;
    }
    if (target->swapped)
        ga_swap_bytes(run, target->dtype, count);
    if (run != to.data)
        move(to, (block_layout){run, columns * to_item, to_item}, rows, columns, to_item);
    return events;
}

static block_layout layout_of(const ga_problem *block, int which, int row_axis)
{
    return (block_layout){
        .data = block->operand[which].data,
        .row_stride = row_axis < 0 ? 0 : block->axis[row_axis].stride[which],
        .step = block->axis[block->ndim - 1].stride[which],
    };
}

/* Cuts into blocks of two axes, the last and the one returned; a transpose into narrow strips. */
static int split_blocks(ga_split *split, const ga_problem *copy, int64_t max_elements)
{
    const int last = copy->ndim - 1, transposed = ga_transposed_axis(copy);
    const int row_axis = transposed >= 0 ? transposed : last - 1;
    const bool in_strips = transposed >= 0 && copy->axis[transposed].extent >= STRIP_COLUMNS;
    for (int i = 0; i < last; i++)
        split->tile[i] = 1;
    split->tile[last] = ga_min(copy->axis[last].extent, in_strips ? STRIP_COLUMNS : max_elements);
    if (row_axis >= 0)
        split->tile[row_axis] =
            ga_min(copy->axis[row_axis].extent, max_elements / split->tile[last]);
    ga_split_count(split, copy);
    return row_axis;
}

unsigned ga_copy(const ga_problem *copy)
{
    const ga_operand *source = &copy->operand[GA_A], *target = &copy->operand[GA_OUT];
    const bool converts = source->dtype != target->dtype || source->swapped != target->swapped;
    ga_problem merged, block;
    ga_problem_assign(&merged, copy);
    ga_problem_merge(&merged);
    ga_split split;
    const int row_axis = split_blocks(&split, &merged, converts ? CONVERSION_ELEMENTS : INT64_MAX);

    unsigned events = 0;
    for (int64_t i = 0; i < split.pieces; i++) {
        ga_split_piece(&split, &merged, i, &block);
        const block_layout to = layout_of(&block, GA_OUT, row_axis);
        const block_layout from = layout_of(&block, GA_A, row_axis);
        const int64_t rows = row_axis < 0 ? 1 : block.axis[row_axis].extent;
        const int64_t columns = block.axis[block.ndim - 1].extent;
        if (converts)
            events |= convert(&block, to, from, rows, columns);
        else
            move(to, from, rows, columns, ga_item_bytes(source->dtype));
    }
    return events;
}

unsigned ga_copy_maybe_streaming(const ga_problem *copy, bool streaming)
{
    if (!streaming || !ga_problem_is_dense(copy, GA_A) || !ga_problem_is_dense(copy, GA_OUT))
        return ga_copy(copy);
    const ga_simd *simd = ga_simd_supported(0);
    const char *from = copy->operand[GA_A].data;
    simd->copy(&(ga_row){copy->operand[GA_OUT].data, from, from, .streaming = true,
                         .bytes = ga_problem_bytes(copy)});
    simd->finish_streaming();
    return 0;
}

static unsigned transfer(const ga_matrix *matrix, const ga_problem *piece, int which,
                         bool streaming)
{
    if (!matrix->packed[which])
        return 0;
    ga_problem copy;
    ga_matrix_transfer(matrix, piece, which, &copy);
    return ga_copy_maybe_streaming(&copy, streaming);
}

unsigned ga_pack_inputs(const ga_matrix *matrix, const ga_problem *piece, bool streaming)
{
    const unsigned events = transfer(matrix, piece, GA_A, streaming);
    return events | transfer(matrix, piece, GA_B, streaming);
}

unsigned ga_unpack_output(const ga_matrix *matrix, const ga_problem *piece, bool streaming)
{
    return transfer(matrix, piece, GA_OUT, streaming);
}
