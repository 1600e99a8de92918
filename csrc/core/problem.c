/* Tests and rearranges a problem's axes. No function here touches the elements. */
#include "core/problem.h"

#include <stddef.h>
#include <string.h>

#include "core/integers.h"

void ga_problem_assign(ga_problem *to, const ga_problem *from)
{
    memcpy(to, from, offsetof(ga_problem, axis));
    for (int i = 0; i < from->ndim; i++)
        to->axis[i] = from->axis[i];
}

int64_t ga_problem_extent(const ga_problem *problem, int first, int end)
{
    int64_t extent = 1;
    for (int i = first; i < end; i++)
        extent *= problem->axis[i].extent;
    return extent;
}

bool ga_problem_has_rows_of(const ga_problem *problem, int64_t bytes)
{
    return problem->ndim >= 2 && problem->axis[problem->ndim - 1].extent >=
                                     ga_ceil_div(bytes, ga_item_bytes(problem->dtype));
}

bool ga_problem_is_aligned(const ga_problem *problem, int which)
{
    uintptr_t addresses = (uintptr_t)problem->operand[which].data;
    for (int i = 0; i < problem->ndim; i++)
        addresses |= problem->axis[i].extent > 1 ? problem->axis[i].stride[which] : 0;
    return addresses % ga_item_bytes(problem->operand[which].dtype) == 0;
}

bool ga_problem_is_contiguous(const ga_problem *problem, int which)
{
    int64_t stride = ga_item_bytes(problem->dtype);
    for (int i = problem->ndim - 1; i >= 0; i--) {
        if (problem->axis[i].extent > 1 && problem->axis[i].stride[which] != stride)
            return false;
        stride *= problem->axis[i].extent;
    }
    return ga_problem_is_native(problem, which);
}

void ga_problem_set_contiguous(ga_problem *problem, int which, char *data, ga_memory_space space)
{
    problem->operand[which] = (ga_operand){.data = data, .dtype = problem->dtype, .space = space};
    int64_t stride = ga_item_bytes(problem->dtype);
    for (int i = problem->ndim - 1; i >= 0; i--) {
        problem->axis[i].stride[which] = stride;
        stride *= problem->axis[i].extent;
    }
}

void ga_problem_as_copy(ga_problem *problem, int which, char *buffer, ga_memory_space space)
{
    const int stored = which == GA_OUT ? GA_OUT : GA_A;
    problem->operand[stored] = problem->operand[which];
    for (int i = 0; i < problem->ndim; i++) {
        problem->axis[i].stride[stored] = problem->axis[i].stride[which];
        problem->axis[i].stride[GA_B] = 0;
    }
    problem->operand[GA_B] = (ga_operand){.dtype = problem->dtype, .space = GA_ABSENT};
    ga_problem_set_contiguous(problem, which == GA_OUT ? GA_A : GA_OUT, buffer, space);
}

void ga_problem_swap_inputs(ga_problem *problem)
{
    const ga_operand a = problem->operand[GA_A];
    problem->operand[GA_A] = problem->operand[GA_B];
    problem->operand[GA_B] = a;
    for (ga_axis *axis = problem->axis; axis < problem->axis + problem->ndim; axis++)
        *axis =
            (ga_axis){axis->extent, {axis->stride[GA_B], axis->stride[GA_A], axis->stride[GA_OUT]}};
}

static void flip(ga_problem *problem, ga_axis *axis)
{
    for (int which = 0; which < GA_OPERANDS; which++) {
        problem->operand[which].data += (axis->extent - 1) * axis->stride[which];
        axis->stride[which] = -axis->stride[which];
    }
}

/* An axis of one element has no stride to speak of, so it goes first and out of the way. */
static bool belongs_before(const ga_axis *axis, const ga_axis *other)
{
    return other->extent > 1 && (axis->extent == 1 || axis->stride[GA_OUT] > other->stride[GA_OUT]);
}

void ga_problem_reorder(ga_problem *problem)
{
    for (int i = 0; i < problem->ndim; i++) {
        ga_axis axis = problem->axis[i];
        if (axis.stride[GA_OUT] < 0)
            flip(problem, &axis);
        int place = i;
        for (; place > 0 && belongs_before(&axis, &problem->axis[place - 1]); place--)
            problem->axis[place] = problem->axis[place - 1];
        problem->axis[place] = axis;
    }
}

static bool continues(const ga_axis *outer, const ga_axis *inner)
{
    for (int which = 0; which < GA_OPERANDS; which++)
        if (outer->stride[which] != inner->stride[which] * inner->extent)
            return false;
    return true;
}

void ga_problem_merge(ga_problem *problem)
{
    int kept = 0;
    for (int i = 0; i < problem->ndim; i++) {
        ga_axis axis = problem->axis[i];
        if (axis.extent == 1)
            continue;
        if (kept > 0 && continues(&problem->axis[kept - 1], &axis))
            axis.extent *= problem->axis[--kept].extent;
        problem->axis[kept++] = axis;
    }
    if (kept == 0)
        problem->axis[kept++] = (ga_axis){.extent = 1};
    problem->ndim = kept;
}
