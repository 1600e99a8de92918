/* What the strided kernel needs to know of how an operand lies in memory. */
#include "plan/kernel_table.h"

int64_t ga_vector_size(const ga_problem *problem)
{
    int64_t widest = ga_item_bytes(problem->dtype);
    for (int which = 0; which < GA_OPERANDS; which++)
        widest = ga_max(widest, ga_item_bytes(problem->operand[which].dtype));
    return GA_VECTOR_BYTES / widest;
}

/* The first of the last axes that together are contiguous. */
static int start_of_run(const ga_problem *problem, int which)
{
    int64_t stride = ga_item_bytes(problem->operand[which].dtype);
    int start = problem->ndim;
    for (; start > 0; start--) {
        const ga_axis *axis = &problem->axis[start - 1];
        if (axis->extent > 1 && axis->stride[which] != stride)
            break;
        stride *= axis->extent;
    }
    return start;
}

bool ga_vectors_are_aligned(const ga_problem *problem, int which)
{
    const int64_t elements = ga_vector_size(problem);
    const int run = start_of_run(problem, which);
    uintptr_t starts = (uintptr_t)problem->operand[which].data;
    for (int i = 0; i < run; i++)
        starts |= problem->axis[i].extent > 1 ? problem->axis[i].stride[which] : 0;
    return starts % (elements * ga_item_bytes(problem->operand[which].dtype)) == 0 &&
           (run == 0 || ga_problem_extent(problem, run, problem->ndim) % elements == 0);
}

int64_t ga_period(const ga_problem *problem, int which)
{
    int first = 0;
    while (first < problem->ndim && problem->axis[first].stride[which] == 0)
        first++;
    return ga_problem_extent(problem, first, problem->ndim);
}
