/* Compares the memory of out with that of the inputs, and with itself. */
#include "core/overlap.h"

#include "core/integers.h"

/* Leaves out the axes that step by whole periods; a period of 0 leaves out none. */
static ga_span span_within(const ga_problem *problem, int which, int64_t period)
{
    const ga_operand *operand = &problem->operand[which];
    int64_t lowest = 0, end = ga_item_bytes(operand->dtype);
    for (int i = 0; i < problem->ndim; i++) {
        const int64_t stride = problem->axis[i].stride[which];
        const int64_t reach =
            period && stride % period == 0 ? 0 : (problem->axis[i].extent - 1) * stride;
        lowest += ga_min(reach, 0);
        end += ga_max(reach, 0);
    }
    return (ga_span){operand->data + lowest, end - lowest};
}

ga_span ga_operand_span(const ga_problem *problem, int which)
{
    return span_within(problem, which, 0);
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

static bool has_layout_of_out(const ga_problem *problem, int which)
{
    const ga_operand *input = &problem->operand[which], *out = &problem->operand[GA_OUT];
    if (ga_item_bytes(input->dtype) != ga_item_bytes(out->dtype))
        return false;
    for (int i = 0; i < problem->ndim; i++) {
        const ga_axis *axis = &problem->axis[i];
        if (axis->extent > 1 && axis->stride[which] != axis->stride[GA_OUT])
            return false;
    }
    return true;
}

/* As two columns of one table: in every period of some stride, each keeps to its own part. */
static bool interleaves_with_out(const ga_problem *problem, int which)
{
    for (int i = 0; i < problem->ndim; i++) {
        const int64_t period = ga_abs(problem->axis[i].stride[GA_OUT]);
        if (period == 0)
            continue;
        const ga_span input = span_within(problem, which, period);
        const ga_span out = span_within(problem, GA_OUT, period);
        const int64_t distance = (intptr_t)input.first - (intptr_t)out.first;
        const int64_t offset = (distance % period + period) % period;
        if (offset >= out.bytes && offset + input.bytes <= period)
            return true;
    }
    return false;
}

/* As in x += y, each element is read before it is written, by the same thread. The same holds for
 * add(x[1:], y, out=x[:-1]), if one thread goes through them in order. */
static bool is_read_in_time(const ga_problem *problem, int which, bool in_order)
{
    const intptr_t ahead =
        (intptr_t)problem->operand[which].data - (intptr_t)problem->operand[GA_OUT].data;
    return (ahead == 0 || (ahead > 0 && in_order)) && has_layout_of_out(problem, which);
}

bool ga_out_overlaps_input(const ga_problem *problem, bool in_order)
{
    const ga_span out = ga_operand_span(problem, GA_OUT);
    for (int which = GA_A; which <= GA_B; which++)
        if (ga_span_compare(ga_operand_span(problem, which), out) == 0 &&
            !is_read_in_time(problem, which, in_order) && !interleaves_with_out(problem, which))
            return true;
    return false;
}
