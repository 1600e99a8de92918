/* Chooses the shape of a problem's pieces, and finds each piece by its index. */
#include "core/split.h"

#include "core/integers.h"

/* 64 elements fill a cache line whatever their type. */
enum { TRANSPOSED_DEPTH = 64 };

void ga_split_count(ga_split *split, const ga_problem *problem)
{
    split->pieces = 1;
    for (int i = 0; i < problem->ndim; i++)
        if (split->shape[i] < problem->axis[i].extent)
            split->pieces *= ga_ceil_div(problem->axis[i].extent, split->shape[i]);
}

/* Spends `room` elements on the axes from the last to the first, with `depth` more for one. */
static void fill_shape(ga_split *split, const ga_problem *problem, int64_t room, int deep_axis,
                       int64_t depth)
{
    for (int i = problem->ndim - 1; i >= 0; i--) {
        if (i == deep_axis)
            room *= depth;
        split->shape[i] = ga_min(problem->axis[i].extent, room);
        room /= split->shape[i];
    }
    ga_split_count(split, problem);
}

void ga_split_runs(ga_split *split, const ga_problem *problem, int64_t max_elements)
{
    fill_shape(split, problem, max_elements, -1, 1);
}

void ga_split_tiles(ga_split *split, const ga_problem *problem, int64_t max_elements)
{
    const int deep_axis = ga_transposed_axis(problem);
    if (deep_axis < 0) {
        ga_split_runs(split, problem, max_elements);
        return;
    }
    const int64_t depth =
        ga_min(problem->axis[deep_axis].extent, ga_min(TRANSPOSED_DEPTH, max_elements));
    fill_shape(split, problem, max_elements / depth, deep_axis, depth);
}

void ga_split_piece(const ga_split *split, const ga_problem *problem, int64_t index,
                    ga_problem *piece)
{
    ga_problem_assign(piece, problem);
    for (int i = problem->ndim - 1; i >= 0; i--) {
        ga_axis *axis = &piece->axis[i];
        if (split->shape[i] >= axis->extent)
            continue;
        const int64_t count = ga_ceil_div(axis->extent, split->shape[i]);
        const int64_t start = index % count * split->shape[i];
        index /= count;
        axis->extent = ga_min(split->shape[i], axis->extent - start);
        for (int which = 0; which < GA_OPERANDS; which++)
            piece->operand[which].data += start * axis->stride[which];
    }
}

int ga_transposed_axis(const ga_problem *problem)
{
    const int last = problem->ndim - 1;
    for (int which = 0; which < GA_OPERANDS; which++) {
        int nearest = last;
        for (int i = 0; i < last; i++) {
            const int64_t stride = ga_abs(problem->axis[i].stride[which]);
            if (problem->axis[i].extent > 1 && stride != 0 &&
                stride < ga_abs(problem->axis[nearest].stride[which]))
                nearest = i;
        }
        if (nearest != last)
            return nearest;
    }
    return -1;
}
