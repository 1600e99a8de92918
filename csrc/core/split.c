/* Chooses the shape of a problem's pieces, and finds each piece by its index. */
#include "core/split.h"

#include "core/integers.h"

void ga_split_count(ga_split *split, const ga_problem *problem)
{
    split->pieces = 1;
    for (int i = 0; i < problem->ndim; i++)
        if (split->shape[i] < problem->axis[i].extent)
            split->pieces *= ga_ceil_div(problem->axis[i].extent, split->shape[i]);
}

/* Grows the shape to at most that many elements, along the axes from the last to the first. */
static void fill_shape(ga_split *split, const ga_problem *problem, int64_t elements,
                       int64_t max_elements)
{
    for (int i = problem->ndim - 1; i >= 0; i--) {
        elements /= split->shape[i];
        split->shape[i] = ga_min(problem->axis[i].extent, max_elements / elements);
        elements *= split->shape[i];
        /* Beyond an axis that is cut, the elements are no longer one run. */
        if (split->shape[i] < problem->axis[i].extent)
            break;
    }
    ga_split_count(split, problem);
}

void ga_split_runs(ga_split *split, const ga_problem *problem, int64_t max_elements)
{
    for (int i = 0; i < problem->ndim; i++)
        split->shape[i] = 1;
    fill_shape(split, problem, 1, max_elements);
}

/* The axis along which an operand has its smallest stride above `least`, or -1. */
static int next_axis(const ga_problem *problem, int which, int64_t least)
{
    int nearest = -1;
    for (int i = problem->ndim - 1; i >= 0; i--) {
        const int64_t stride = ga_abs(problem->axis[i].stride[which]);
        if (problem->axis[i].extent > 1 && stride > least &&
            (nearest < 0 || stride < ga_abs(problem->axis[nearest].stride[which])))
            nearest = i;
    }
    return nearest;
}

void ga_split_tiles(ga_split *split, const ga_problem *problem, int64_t max_elements,
                    int64_t depth_bytes)
{
    int64_t elements = 1;
    for (int i = 0; i < problem->ndim; i++)
        split->shape[i] = 1;
    for (int which = 0; which < GA_OPERANDS && ga_transposed_axis(problem) >= 0; which++) {
        int64_t stride = 0;
        for (int i = 0; (i = next_axis(problem, which, stride)) >= 0;) {
            stride = ga_abs(problem->axis[i].stride[which]);
            elements /= split->shape[i];
            const int64_t wanted =
                ga_min(ga_ceil_div(depth_bytes, stride), problem->axis[i].extent);
            split->shape[i] = ga_clamp(wanted, split->shape[i], max_elements / elements);
            elements *= split->shape[i];
        }
    }
    fill_shape(split, problem, elements, max_elements);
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
