/* What the strided and transposed kernels need to know of how an operand lies in memory. */
#include "plan/kernel_table.h"

int64_t ga_vector_size(const ga_problem *problem)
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

bool ga_vectors_are_aligned(const ga_problem *problem, int which, int first, int end)
{
    const int64_t elements = ga_vector_size(problem);
    const int run = start_of_run(problem, which, first, end);
    uintptr_t starts = (uintptr_t)problem->operand[which].data;
    for (int i = 0; i < problem->ndim; i++)
        if ((i < run || i >= end) && problem->axis[i].extent > 1)
            starts |= problem->axis[i].stride[which];
    return starts % (elements * ga_item_bytes(problem->operand[which].dtype)) == 0 &&
           (run == first || ga_problem_extent(problem, run, end) % elements == 0);
}

int64_t ga_period(const ga_problem *problem, int which)
{
    int first = 0;
    while (first < problem->ndim && problem->axis[first].stride[which] == 0)
        first++;
    return ga_problem_extent(problem, first, problem->ndim);
}

bool ga_is_transposed(const ga_problem *problem, int which, int axis)
{
    const int64_t along = ga_abs(problem->axis[axis].stride[which]);
    return along > 0 && along <= GA_VECTOR_BYTES &&
           along < ga_abs(problem->axis[problem->ndim - 1].stride[which]);
}

bool ga_rows_are_unaligned(const ga_problem *problem, int row_axes)
{
    return start_of_run(problem, GA_OUT, row_axes, problem->ndim) == row_axes &&
           ga_problem_is_aligned(problem, GA_OUT) &&
           !ga_vectors_are_aligned(problem, GA_OUT, row_axes, problem->ndim);
}
