#include "core/strided.h"

#include "core/integers.h"
#include "core/overlap.h"
#include "core/walk.h"

int64_t ga_packet_elements(const ga_problem *problem)
{
    int64_t widest = ga_item_bytes(problem->dtype);
    for (int which = 0; which < GA_OPERANDS; which++)
        widest = ga_max(widest, ga_item_bytes(problem->operand[which].dtype));
    return GA_VECTOR_BYTES / widest;
}

/* The first of the axes before `end` that together are contiguous. */
static int start_of_run(const ga_problem *problem, int which, int first, int end)
{
    int64_t stride = ga_item_bytes(problem->operand[which].dtype);
    for (; end > first; end--) {
        const ga_axis *axis = &problem->axis[end - 1];
        if (axis->extent > 1 && axis->stride[which] != stride)
            break;
        stride *= axis->extent;
    }
    return end;
}

bool ga_packets_line_up(const ga_problem *problem, int which, int first, int end)
{
    const int64_t elements = ga_packet_elements(problem);
    const int run = start_of_run(problem, which, first, end);
    uintptr_t starts = (uintptr_t)problem->operand[which].data;
    for (int i = 0; i < problem->ndim; i++)
        if ((i < run || i >= end) && problem->axis[i].extent > 1)
            starts |= problem->axis[i].stride[which];
    return starts % (elements * ga_item_bytes(problem->operand[which].dtype)) == 0 &&
           (run == first || ga_problem_extent(problem, run, end) % elements == 0);
}

int64_t ga_pattern_elements(const ga_problem *problem, int which)
{
    int first = 0;
    while (first < problem->ndim && problem->axis[first].stride[which] == 0)
        first++;
    return ga_problem_extent(problem, first, problem->ndim);
}

bool ga_lies_crosswise(const ga_problem *problem, int which, int axis)
{
    const int64_t along = ga_abs(problem->axis[axis].stride[which]);
    return along > 0 && along <= GA_VECTOR_BYTES &&
           along < ga_abs(problem->axis[problem->ndim - 1].stride[which]);
}

bool ga_out_is_ragged(const ga_problem *problem, int row_axes)
{
    return start_of_run(problem, GA_OUT, row_axes, problem->ndim) == row_axes &&
           ga_problem_is_aligned(problem, GA_OUT) &&
           !ga_packets_line_up(problem, GA_OUT, row_axes, problem->ndim);
}

/* Threads can take several turns with one packet of b if the grid spans whole patterns. */
static int64_t general_blocks(const ga_launch *launch, const ga_problem *problem)
{
    const int64_t covered = launch->block[GA_X] * launch->per_thread;
    const int64_t blocks = ga_ceil_div(ga_problem_size(problem), covered);
    const int64_t pattern = ga_pattern_elements(problem, GA_B);
    const int64_t shared_twos = ga_min(pattern & -pattern, covered);
    return ga_min(blocks, ga_round_up(ga_ceil_div(blocks, launch->turns), pattern / shared_twos));
}

void ga_strided_grid(const ga_launch *launch, const ga_problem *problem, int64_t grid[GA_DIMS])
{
    grid[GA_Y] = grid[GA_Z] = 1;
    if (launch->kernel == GA_KERNEL_GENERAL) {
        grid[GA_X] = general_blocks(launch, problem);
        return;
    }
    const int64_t rows = ga_problem_extent(problem, 0, launch->row_axes);
    const int64_t columns = ga_problem_extent(problem, launch->row_axes, problem->ndim);
    const int64_t packets = launch->block[GA_X] - ga_out_is_ragged(problem, launch->row_axes);
    grid[GA_X] = GA_BAND_TILES * ga_ceil_div(columns, packets * launch->per_thread);
    grid[GA_Y] = ga_ceil_div(rows, GA_BAND_TILES * launch->block[GA_Y]);
}

static bool fits(const ga_launch *launch, const ga_problem *piece)
{
    int64_t grid[GA_DIMS];
    ga_strided_grid(launch, piece, grid);
    int64_t reach = ga_problem_size(piece) * (GA_VECTOR_BYTES / launch->per_thread);
    for (int which = 0; which < GA_OPERANDS; which++)
        reach = ga_max(reach, ga_operand_span(piece, which).bytes);
    return reach <= launch->reach_bytes && grid[GA_Y] <= ga_common_limits.grid[GA_Y];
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

void ga_strided_split(const ga_launch *launch, const ga_problem *problem, ga_split *split)
{
    ga_problem piece;
    ga_problem_assign(&piece, problem);
    for (int i = 0; i < piece.ndim - GA_WALK_AXES; i++)
        piece.axis[i].extent = 1;
    while (!fits(launch, &piece)) {
        /* To a power of two, so that every piece is as well aligned as the first. */
        ga_axis *axis = farthest_reaching(&piece);
        axis->extent = ga_floor_pow2(axis->extent - 1);
    }
    for (int i = 0; i < piece.ndim; i++)
        split->tile[i] = piece.axis[i].extent;
    ga_split_count(split, problem);
}
