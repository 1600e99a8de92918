/* Chooses the elements that a thread of add_tiled takes at a time, by counting what each choice
 * costs. Eight float16 may be a part of one row, a word of 2 from each of 4 rows, or one element
 * from each of 8 rows; and the rows may follow each other along any axis. */
#include "plan/kernel_table.h"

#include <math.h>

static int64_t item_bytes(const ga_problem *problem, int which)
{
    return ga_item_bytes(problem->operand[which].dtype);
}

/* What the starts of out's rows are all a multiple of, in elements. */
static int alignment_of_rows(const ga_problem *problem, int64_t most)
{
    int64_t starts = (intptr_t)problem->operand[GA_OUT].data;
    for (int dim = 1; dim < problem->ndim; dim++)
        starts |= ga_axis_along(problem, dim).stride[GA_OUT];
    return ga_alignment(starts / item_bytes(problem, GA_OUT), most);
}

ga_tile_access ga_tile_access_of(const ga_problem *problem, const ga_tile *tile, int which,
                                 int *word_bytes)
{
    const ga_operand *input = &problem->operand[which];
    const int64_t item = item_bytes(problem, which), out_item = item_bytes(problem, GA_OUT);
    const int64_t width = tile->axis[0].vector;
    const int64_t rows = tile->vector_axis ? tile->axis[tile->vector_axis].vector : 1;
    const int64_t across = width > 1 ? ga_axis_along(problem, 0).stride[which] : 0;
    const int64_t down = rows > 1 ? ga_axis_along(problem, tile->vector_axis).stride[which] : 0;
    *word_bytes = (int)item;
    if (input->space != GA_DEVICE)
        return GA_READ_SCALAR;
    if (across == 0 && down == 0)
        return GA_READ_ONE;
    if (width > 1 && across != item)
        return GA_READ_WORDS;

    /* In one row, vectors start where out's do, so what counts is how far the two differ. */
    const bool is_contiguous = rows == 1 || (down == width * item && !tile->interleaves);
    const int64_t like_out = rows == 1 ? item : 0;
    int64_t starts =
        (intptr_t)input->data - (intptr_t)problem->operand[GA_OUT].data / out_item * like_out;
    for (int dim = 0; dim < problem->ndim; dim++) {
        const ga_axis axis = ga_axis_along(problem, dim);
        starts |= (axis.stride[which] - axis.stride[GA_OUT] / out_item * like_out) *
                  tile->axis[dim].vector;
    }
    *word_bytes = is_contiguous ? ga_alignment(starts, rows * width * item)
                                : ga_alignment(starts | down, width * item);
    return is_contiguous && rows * width * item > 4L * *word_bytes ? GA_READ_UNALIGNED
                                                                   : GA_READ_WORDS;
}

/* Aligning rows to a sector saves partial writes, but in a short row it idles too many threads. */
static void put_in_one_row(ga_tile *tile, const ga_problem *problem, int elements)
{
    const int64_t item = item_bytes(problem, GA_OUT), columns = ga_axis_along(problem, 0).extent;
    const int64_t bytes = columns * item >= 8L * GA_SECTOR_BYTES ? GA_SECTOR_BYTES : 1;
    const int alignment = (int)ga_max(bytes / item, elements);
    tile->axis[0].vector = elements;
    tile->misalignment = alignment - alignment_of_rows(problem, alignment);
    tile->row_alignment = tile->misalignment ? alignment : 1;
}

/* A cost counts loads from shared memory. The weights fit 600 random layouts on an H200. */
static float cost_of_read(const ga_problem *problem, const ga_tile *tile, int which, int elements)
{
    int word_bytes = 0;
    const ga_tile_access access = ga_tile_access_of(problem, tile, which, &word_bytes);
    if (access != GA_READ_WORDS)
        return 5;
    const int64_t item = item_bytes(problem, which), words = elements * item / word_bytes;
    const int64_t across = ga_abs(ga_axis_along(problem, 0).stride[which]);
    if (across <= item || tile->axis[0].vector == 1)
        return (float)words;
    /* Threads meet bank conflicts in rows that follow each other with no padding. */
    const bool is_padded = ga_pads_rows(across, across) || across > 2L * GA_LINE_BYTES;
    const int conflicts =
        is_padded ? 1 : ga_alignment(across * tile->axis[0].vector / 4, GA_WARP_THREADS);
    return (float)words * (1 + (tile->misalignment ? 4.0F : 0) + 0.6F * (float)(conflicts - 1));
}

static float cost_of_store(const ga_problem *problem, const ga_tile *tile, int elements)
{
    const int64_t item = item_bytes(problem, GA_OUT), columns = ga_axis_along(problem, 0).extent;
    const float words = (float)elements / (float)tile->word_elements;
    if (tile->vector_axis == 0) {
        /* A warp that has a row's end stores word by word as well. */
        const float rows_in_warp = (float)(GA_WARP_THREADS * elements) / (float)columns;
        const bool has_ends = tile->misalignment || columns % elements;
        return has_ends ? words * (1.8F * fminf(1, rows_in_warp) + 0.45F * rows_in_warp) : 0;
    }
    /* A warp's store is cut where a row ends, and each cut that is not between sectors costs. */
    const int64_t row_bytes = ga_axis_along(problem, tile->vector_axis).stride[GA_OUT];
    const int64_t warp_bytes = GA_WARP_THREADS * item * tile->word_elements;
    if (tile->interleaves)
        return words * (1.4F + 1.8F * 1.4F);
    const bool splits_sectors =
        row_bytes < warp_bytes
            ? row_bytes % GA_SECTOR_BYTES != 0
            : alignment_of_rows(problem, GA_SECTOR_BYTES) * item < GA_SECTOR_BYTES;
    const float cuts =
        splits_sectors ? (float)warp_bytes / (float)ga_min(row_bytes, warp_bytes) : 0;
    return words * (1.4F + 1.8F * cuts);
}

/* Whether the vector's rows use up room in the tile that a transposed input needs for its own. */
static bool crowds_transposed_input(const ga_problem *problem, const ga_tile *tile)
{
    bool crowds = false;
    for (int which = GA_A; which <= GA_B && tile->vector_axis; which++) {
        if (!ga_is_transposed(problem, which))
            continue;
        if (ga_abs(ga_axis_along(problem, tile->vector_axis).stride[which]) <=
            64 * item_bytes(problem, which))
            return false;
        crowds = true;
    }
    return crowds;
}

static float cost(const ga_problem *problem, const ga_tile *tile, int elements)
{
    const int dim = tile->vector_axis;
    const int64_t with_idle =
        ga_round_up(ga_tiled_extent(problem, tile, dim), tile->axis[dim].vector);
    const float each =
        12 + cost_of_read(problem, tile, GA_A, elements) +
        cost_of_read(problem, tile, GA_B, elements) + cost_of_store(problem, tile, elements) +
        3.5F * (float)(crowds_transposed_input(problem, tile) * tile->axis[dim].vector);
    return each * (float)with_idle / (float)ga_axis_along(problem, dim).extent;
}

static void keep_if_cheaper(ga_tile *tile, float *least, const ga_tile *other,
                            const ga_problem *problem)
{
    const float its = cost(problem, other, (int)ga_vector_size(problem));
    if (its < *least)
        *tile = *other, *least = its;
}

void ga_choose_vector(ga_tile *tile, const ga_problem *problem)
{
    const int elements = (int)ga_vector_size(problem);
    const int widest =
        ga_alignment(ga_axis_along(problem, 0).extent, alignment_of_rows(problem, elements));
    const int64_t row_bytes = ga_axis_along(problem, 0).extent * item_bytes(problem, GA_OUT);
    ga_tile plain = {.word_elements = widest, .row_alignment = 1};
    for (int dim = 0; dim < GA_TILE_AXES; dim++)
        plain.axis[dim].vector = plain.axis[dim].band = 1;
    *tile = plain;
    put_in_one_row(tile, problem, elements);
    float least = cost(problem, tile, elements);
    for (int dim = 1; dim < problem->ndim; dim++) {
        for (int width = 1; width <= widest && width < elements; width *= 2) {
            ga_tile other = plain;
            other.vector_axis = dim;
            other.axis[0].vector = other.word_elements = width;
            other.axis[dim].vector = elements / width;
            keep_if_cheaper(tile, &least, &other, problem);
            /* If out's rows adjoin, a warp can then write several as one stretch. */
            other.interleaves = dim == 1 && ga_axis_along(problem, 1).stride[GA_OUT] == row_bytes;
            if (other.interleaves)
                keep_if_cheaper(tile, &least, &other, problem);
        }
    }
}
