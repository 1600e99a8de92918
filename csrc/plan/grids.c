/* The grid that covers a problem, and how to split one that no single grid can cover. */
#include "plan/kernel_table.h"

#include "core/overlap.h"

static int64_t covered_by_block(const ga_launch *launch, int dim)
{
    return launch->block[dim] * (dim == GA_X ? launch->per_thread : 1);
}

/* The most elements by which any row's start is rounded down. See kernels/2_vectorized.cu. */
static int64_t largest_misalignment(const ga_launch *launch, const ga_problem *problem)
{
    const ga_axis rows = ga_axis_along(problem, GA_Y);
    const int64_t alignment = launch->kernel->row_alignment;
    /* Rows start at multiples of this from the first. */
    const int64_t unit = ga_alignment(rows.extent > 1 ? rows.stride[GA_OUT] : 0, alignment);
    const int64_t first = (int64_t)((uintptr_t)problem->operand[GA_OUT].data & (unit - 1));
    return (alignment - unit + first) / ga_item_bytes(problem->dtype);
}

void ga_grid_of_rows(const ga_launch *launch, const ga_problem *piece, int64_t grid[GA_DIMS])
{
    for (int dim = 0; dim < GA_DIMS; dim++) {
        const int64_t before = dim == GA_X ? largest_misalignment(launch, piece) : 0;
        grid[dim] =
            ga_ceil_div(before + ga_axis_along(piece, dim).extent, covered_by_block(launch, dim));
    }
}

void ga_split_at_grid_limit(const ga_launch *launch, const ga_problem *problem, ga_split *split)
{
    int64_t grid[GA_DIMS];
    ga_grid_of_rows(launch, problem, grid);
    for (int dim = 0; dim < problem->ndim; dim++) {
        const int i = problem->ndim - 1 - dim;
        split->shape[i] = problem->axis[i].extent;
        if (grid[dim] <= launch->max_grid[dim])
            continue;
        /* One cache line less leaves room for the misalignment, and does not change it. */
        split->shape[i] = launch->max_grid[dim] * covered_by_block(launch, dim);
        if (dim == GA_X && largest_misalignment(launch, problem) > 0)
            split->shape[i] -= GA_LINE_BYTES / ga_item_bytes(problem->dtype);
    }
    ga_split_count(split, problem);
}

void ga_split_never(const ga_launch *launch, const ga_problem *problem, ga_split *split)
{
    (void)launch;
    ga_split_runs(split, problem, INT64_MAX);
}

void ga_grid_of_periods(const ga_launch *launch, const ga_problem *piece, int64_t grid[GA_DIMS])
{
    enum { ITERATIONS = 8 }; /* these make gathering b a small part of a thread's work */
    const int64_t covered = covered_by_block(launch, GA_X);
    const int64_t period = ga_axis_along(piece, GA_X).extent;
    grid[GA_X] = ga_round_up(ga_ceil_div(ga_problem_size(piece), covered * ITERATIONS),
                             period / ga_alignment(period, covered));
    grid[GA_Y] = grid[GA_Z] = 1;
}

void ga_grid_of_tiles(const ga_launch *launch, const ga_problem *piece, int64_t grid[GA_DIMS])
{
    const ga_tile *tile = &launch->tile;
    grid[GA_X] = grid[GA_Y] = grid[GA_Z] = 1;
    for (int dim = 0; dim < piece->ndim; dim++)
        grid[GA_X] *= ga_round_up(ga_tiles_along(piece, tile, dim), tile->axis[dim].band);
}

static bool fits(const ga_launch *launch, const ga_problem *piece)
{
    int64_t span = ga_problem_size(piece) * (GA_VECTOR_BYTES / launch->per_thread);
    for (int which = 0; which < GA_OPERANDS; which++)
        span = ga_max(span, ga_operand_span(piece, which).bytes);
    return span <= launch->max_span_bytes;
}

static ga_axis *farthest_reaching(ga_problem *piece)
{
    ga_axis *farthest = piece->axis;
    int64_t most = 0;
    for (ga_axis *axis = piece->axis; axis < piece->axis + piece->ndim; axis++) {
        for (int which = 0; which < GA_OPERANDS; which++) {
            const int64_t reach = (axis->extent - 1) * ga_abs(axis->stride[which]);
            farthest = reach > most ? axis : farthest;
            most = ga_max(most, reach);
        }
    }
    return farthest;
}

/* Splits until offsets fit 32 bits, and the axes fit an offset calculator. One of its axes is kept
 * free, since strips cut an axis in two. */
void ga_split_at_32_bits(const ga_launch *launch, const ga_problem *problem, ga_split *split)
{
    ga_problem piece;
    ga_problem_assign(&piece, problem);
    for (int i = 0; i < piece.ndim - (GA_OFFSET_AXES - 1); i++)
        piece.axis[i].extent = 1;
    while (!fits(launch, &piece)) {
        /* To a power of two, so that every piece is as well aligned as the first. */
        ga_axis *axis = farthest_reaching(&piece);
        axis->extent = ga_floor_pow2(axis->extent - 1);
    }
    for (int i = 0; i < piece.ndim; i++)
        split->shape[i] = piece.axis[i].extent;
    ga_split_count(split, problem);
}

void ga_first_piece(const ga_launch *launch, const ga_problem *problem, ga_problem *piece)
{
    ga_split split;
    ga_split_at_32_bits(launch, problem, &split);
    ga_split_piece(&split, problem, 0, piece);
}
