/* Fills in add_tiled's arguments: above all, where each input's tile lies in shared memory.
 * kernels/common/shared_tile.cuh has a picture of that. */
#include "plan/kernel_table.h"

#include "core/overlap.h"

/* One axis of an input's tile. */
typedef struct {
    int64_t first, extent;         /* of the indexes that are copied */
    int64_t stride, thread_stride; /* in shared memory, with no sign */
} copied_axis;

/* The tile so far, from its rows outwards. */
typedef struct {
    ga_tiled_input *input;
    int64_t vectors, global_bytes, shared_bytes;
} copied_part;

/* Repeats the part along one more axis, and gives that axis's stride in shared memory. */
static int64_t repeat_part(copied_part *part, int64_t extent, int64_t global_stride, int64_t padded)
{
    const int64_t stride = padded + global_stride % GA_VECTOR_BYTES;
    part->input->term[part->input->terms++] = (ga_tile_term){
        .multiplier = (uint32_t)ga_ceil_div((int64_t)1 << 31, part->vectors),
        .global_bytes = (uint32_t)(global_stride - part->global_bytes),
        .shared_bytes = (uint32_t)(stride - part->shared_bytes),
    };
    *part =
        (copied_part){part->input, part->vectors * extent, global_stride * extent, stride * extent};
    return stride;
}

static int64_t odd_vectors(int64_t bytes)
{
    return (ga_ceil_div(bytes, GA_VECTOR_BYTES) | 1) * GA_VECTOR_BYTES;
}

/* Lays out the copy, and gives its bytes. A row is as many axes as are contiguous, or nearly. */
static int64_t lay_out_copy(ga_tiled_input *input, copied_axis *axes, const ga_problem *piece,
                            const ga_tile *tile, int which)
{
    int dims[GA_TILE_AXES], outer[GA_TILE_AXES], outer_axes = 0;
    const int count = ga_axes_by_stride(piece, which, dims);
    int64_t row_bytes = ga_item_bytes(piece->operand[which].dtype);
    int64_t starts = (intptr_t)input->data + input->source;
    for (int i = 0; i < count; i++) {
        const int dim = dims[i];
        const int64_t stride = ga_abs(ga_axis_along(piece, dim).stride[which]);
        starts |= ga_tiles_along(piece, tile, dim) > 1 ? stride * tile->axis[dim].extent : 0;
        if (axes[dim].extent == 1)
            continue;
        if (outer_axes == 0 && stride <= row_bytes + GA_VECTOR_BYTES &&
            !ga_pads_rows(row_bytes, stride)) {
            axes[dim].stride = stride;
            row_bytes += (axes[dim].extent - 1) * stride;
        } else {
            outer[outer_axes++] = dim;
            starts |= stride;
        }
    }
    const int64_t misalignment = GA_VECTOR_BYTES - ga_alignment(starts, GA_VECTOR_BYTES);
    const int64_t padded = ga_round_up(misalignment + row_bytes, GA_VECTOR_BYTES);
    copied_part part = {input, padded / GA_VECTOR_BYTES, padded, padded};

    for (int i = 0; i < outer_axes; i++) {
        copied_axis *axis = &axes[outer[i]];
        const int64_t stride = ga_axis_along(piece, outer[i]).stride[which];
        const int64_t group = tile->axis[0].vector, apart = odd_vectors(part.shared_bytes);
        /* Threads that are neighbours along x read a group of rows apart, so groups are padded. */
        if (outer[i] == 0 && !tile->misalignment && stride > 0 && axis->extent % group == 0 &&
            (apart + stride % GA_VECTOR_BYTES) * group % GA_CONFLICTING_BYTES == 0) {
            axis->stride = repeat_part(&part, group, stride, apart);
            axis->thread_stride = repeat_part(&part, axis->extent / group, stride * group,
                                              odd_vectors(part.shared_bytes));
        } else {
            axis->stride = repeat_part(&part, axis->extent, ga_abs(stride), apart);
        }
    }
    input->vectors = (uint32_t)part.vectors;
    return ga_round_up(part.shared_bytes, GA_VECTOR_BYTES) + GA_VECTOR_BYTES;
}

/* Which indexes a tile needs, counting from its own start, and the lowest address among them. */
static void find_source(ga_tiled_input *input, copied_axis *axes, const ga_problem *piece,
                        const ga_tile *tile, int which)
{
    const ga_span span = ga_operand_span(piece, which);
    int64_t source = piece->operand[which].data - span.first;
    for (int dim = 0; dim < piece->ndim; dim++) {
        const ga_axis axis = ga_axis_along(piece, dim);
        const int64_t before = dim == 0 ? tile->misalignment : 0;
        axes[dim] = ga_tiles_along(piece, tile, dim) > 1
                        ? (copied_axis){.first = -before, .extent = before + tile->axis[dim].extent}
                        : (copied_axis){.extent = axis.extent};
        if (axis.stride[which] < 0)
            axes[dim].first += axes[dim].extent - 1;
        source += axes[dim].first * axis.stride[which];
    }
    input->data = span.first;
    input->source = (uint32_t)source;
    input->bytes = (uint32_t)span.bytes;
    input->end_of_vectors = (uint32_t)ga_max(span.bytes - GA_VECTOR_BYTES + 1, 0);
}

/* Lays one input out from `start` on, and gives where the next may start. Raises *end to what the
 * block needs, which includes the bytes that idle lanes read outside the copy. */
static int64_t lay_out_input(ga_tiled_args *args, const ga_problem *piece, const ga_tile *tile,
                             int which, int64_t start, int64_t *end)
{
    ga_tiled_input *input = &args->input[which];
    input->access = ga_tile_access_of(piece, tile, which, &input->word_bytes);
    input->stays = true;
    if (!ga_address_or_value(&piece->operand[which], &input->scalar))
        return start;
    copied_axis axes[GA_TILE_AXES] = {0};
    find_source(input, axes, piece, tile, which);
    const int64_t bytes = lay_out_copy(input, axes, piece, tile, which);

    int64_t stride[GA_TILE_AXES] = {0}, first = 0, lowest = 0, highest = 0;
    for (int dim = 0; dim < piece->ndim; dim++) {
        const int64_t vector = tile->axis[dim].vector;
        stride[dim] =
            ga_axis_along(piece, dim).stride[which] < 0 ? -axes[dim].stride : axes[dim].stride;
        const int64_t apart = axes[dim].thread_stride ? axes[dim].thread_stride
                                                      : ga_thread_stride(tile, dim) * stride[dim];
        args->axis[dim].shared_stride[which] = (uint32_t)apart;
        first -= axes[dim].first * stride[dim];
        const int64_t reached = ga_min(tile->axis[dim].extent, ga_tiled_extent(piece, tile, dim));
        const int64_t before = dim == 0 ? -tile->misalignment * stride[0] : 0;
        const int64_t last = (reached - 1) / ga_thread_stride(tile, dim) * apart +
                             (vector - 1) * ga_word_stride(tile, dim) * stride[dim];
        lowest += ga_min(before, last), highest += ga_max(before, last);
    }
    start = ga_max(start, ga_round_up(ga_max(-first - lowest, 0), GA_VECTOR_BYTES));
    *end = ga_max(*end, start + ga_max(bytes, first + highest + 3L * GA_VECTOR_BYTES));
    input->start = (uint32_t)start;
    input->first_element = (uint32_t)first;
    input->x_stride = (uint32_t)stride[0];
    const int loop = tile->loop_axis;
    input->loop_stride =
        args->axis[loop].shared_stride[which] *
        (tile->axis[loop].threads * tile->axis[loop].vector / ga_thread_stride(tile, loop));
    input->stays = input->loop_stride == 0 &&
                   (stride[0] == 0 || (args->out.loop_stride & args->out.mask) == 0);

    const int64_t width = tile->axis[0].vector;
    const int64_t down = stride[tile->vector_axis] * ga_word_stride(tile, tile->vector_axis);
    const int64_t step = input->word_bytes / ga_item_bytes(piece->operand[which].dtype);
    for (int64_t i = 0, word = 0, size = ga_vector_size(piece); i < size; i += step)
        input->word_offset[word++] =
            (uint32_t)((i & (width - 1)) * stride[0] + (i >> __builtin_ctzll(width)) * down);
    return start + bytes;
}

int64_t ga_lay_out_inputs(const ga_problem *piece, const ga_tile *tile, ga_tiled_args *args)
{
    int64_t end = 0;
    lay_out_input(args, piece, tile, GA_B, lay_out_input(args, piece, tile, GA_A, 0, &end), &end);
    return end;
}

static ga_tiled_out describe_out(const ga_problem *piece, const ga_tile *tile, int loop_stride)
{
    const int64_t item = ga_item_bytes(piece->operand[GA_OUT].dtype);
    const ga_axis along = ga_axis_along(piece, tile->vector_axis);
    const int size = (int)ga_vector_size(piece), elements = tile->word_elements;
    const int apart = ga_word_stride(tile, tile->vector_axis),
              width = tile->vector_axis ? elements : 1;
    const int64_t end_of_vectors =
        ga_max(along.extent * width - (int64_t)(size - elements) * apart, 0);
    return (ga_tiled_out){
        .data = piece->operand[GA_OUT].data,
        .word_bytes = (int)(elements * item),
        .word_stride =
            (int32_t)(tile->vector_axis ? apart * along.stride[GA_OUT] : elements * item),
        .index_position = width,
        .word_position = apart * elements,
        .loop_position = tile->loop_axis == tile->vector_axis ? loop_stride * width : 0,
        .end = (uint32_t)(along.extent * width),
        .end_of_vectors = (uint32_t)end_of_vectors,
        .end_of_one_store = tile->vector_axis ? 0 : (uint32_t)end_of_vectors,
        .misalignment = (uint32_t)((uintptr_t)piece->operand[GA_OUT].data / item),
        .mask = tile->row_alignment - 1,
        .loop_stride =
            (uint32_t)(ga_axis_along(piece, tile->loop_axis).stride[GA_OUT] / item * loop_stride),
    };
}

static ga_digit next_digit(int64_t *place, int64_t base)
{
    *place *= base;
    return (ga_digit){ga_divisor_of(*place), (uint32_t)-base};
}

void ga_tiled_arguments(const ga_launch *launch, const ga_problem *piece,
                        const int64_t grid[GA_DIMS], ga_fp_flags *flags, ga_kernel_args *args)
{
    (void)grid, (void)flags;
    const ga_tile *tile = &launch->tile;
    const int loop_stride =
        tile->axis[tile->loop_axis].threads * tile->axis[tile->loop_axis].vector;
    int64_t blocks = 1, threads = 1;
    ga_tiled_args *to = args->pointers[0] = &args->tiled;
    *to = (ga_tiled_args){
        .axes = piece->ndim,
        .vector_axis = tile->vector_axis,
        .loop_axis = tile->loop_axis,
        .loop_extent = tile->axis[tile->loop_axis].extent,
        .loop_stride = loop_stride,
        .out = describe_out(piece, tile, loop_stride),
    };
    for (int i = 0, dim = 0; i < GA_TILE_BANDS; i++, dim++) {
        while (dim < piece->ndim && tile->axis[dim].band == 1)
            dim++;
        to->in_band[i] = next_digit(&blocks, dim < piece->ndim ? tile->axis[dim].band : 1);
    }
    for (int dim = 0, bands = 0; dim < piece->ndim; dim++) {
        const ga_axis axis = ga_axis_along(piece, dim);
        const int extent = tile->axis[dim].extent, band = tile->axis[dim].band;
        to->axis[dim] = (ga_tiled_axis){
            .block = next_digit(&blocks, ga_ceil_div(ga_tiles_along(piece, tile, dim), band)),
            .thread = next_digit(&threads, tile->axis[dim].threads),
            .block_stride = band * extent,
            .thread_stride = ga_thread_stride(tile, dim),
            .extent = (uint32_t)ga_tiled_extent(piece, tile, dim),
            .stride = {(uint32_t)axis.stride[GA_A], (uint32_t)axis.stride[GA_B],
                       (uint32_t)(axis.stride[GA_OUT] / ga_item_bytes(piece->dtype))},
        };
        if (band > 1)
            to->axis[dim].band_stride[bands++] = extent;
    }
    to->threads = (uint32_t)threads;
    ga_lay_out_inputs(piece, tile, to);
}
