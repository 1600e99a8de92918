#include "core/overlap.h"

#include "core/integers.h"

ga_span ga_operand_span(const ga_problem *problem, int which)
{
    const ga_operand *operand = &problem->operand[which];
    int64_t lowest = 0, end = ga_item_bytes(operand->dtype);
    for (int i = 0; i < problem->ndim; i++) {
        const int64_t reach = (problem->axis[i].extent - 1) * problem->axis[i].stride[which];
        lowest += ga_min(reach, 0);
        end += ga_max(reach, 0);
    }
    return (ga_span){operand->data + lowest, end - lowest};
}

/* No elements meet if each axis steps past all that the finer axes cover. */
bool ga_out_overlaps_itself(const ga_problem *problem)
{
    ga_problem sorted;
    ga_problem_assign(&sorted, problem);
    ga_problem_reorder(&sorted);
    int64_t covered = ga_item_bytes(sorted.operand[GA_OUT].dtype);
    for (int i = sorted.ndim - 1; i >= 0 && sorted.axis[i].extent > 1; i--) {
        if (sorted.axis[i].stride[GA_OUT] < covered)
            return true;
        covered += (sorted.axis[i].extent - 1) * sorted.axis[i].stride[GA_OUT];
    }
    return false;
}

/* As in x += y: each element is read before it is written, by the same thread. */
static bool is_out_itself(const ga_problem *problem, int which)
{
    const ga_operand *input = &problem->operand[which], *out = &problem->operand[GA_OUT];
    if (input->data != out->data || ga_item_bytes(input->dtype) != ga_item_bytes(out->dtype))
        return false;
    for (int i = 0; i < problem->ndim; i++) {
        const ga_axis *axis = &problem->axis[i];
        if (axis->extent > 1 && axis->stride[which] != axis->stride[GA_OUT])
            return false;
    }
    return true;
}

bool ga_out_overlaps_input(const ga_problem *problem)
{
    const ga_span out = ga_operand_span(problem, GA_OUT);
    for (int which = GA_A; which <= GA_B; which++) {
        const ga_span input = ga_operand_span(problem, which);
        if (ga_span_compare(input, out) == 0 && !is_out_itself(problem, which))
            return true;
    }
    return false;
}
