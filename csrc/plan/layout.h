/* What the planner asks about how a problem's operands lie in memory. Axes count from x. */
#pragma once

#include "core/integers.h"
#include "core/problem.h"

/* Whether an operand's rows are whole, aligned vectors of that many elements. */
static inline bool ga_vectors_are_aligned(const ga_problem *problem, int which, int64_t elements)
{
    const ga_axis x = ga_axis_along(problem, 0);
    const int64_t item = ga_item_bytes(problem->operand[which].dtype);
    int64_t starts = (intptr_t)problem->operand[which].data | x.extent * item;
    for (int i = 0; i < problem->ndim - 1; i++)
        starts |= problem->axis[i].stride[which];
    return (elements == 1 || x.stride[which] == item) && (starts & (elements * item - 1)) == 0;
}

/* Whether an input is an array that repeats along an axis. A scalar is never loaded. */
static inline bool ga_is_broadcast_along(const ga_problem *problem, int which, int dim)
{
    return problem->operand[which].space == GA_DEVICE &&
           ga_axis_along(problem, dim).stride[which] == 0;
}

static inline bool ga_both_are_broadcast(const ga_problem *problem)
{
    bool a = false, b = false;
    for (int dim = 0; dim < problem->ndim; dim++) {
        a |= ga_is_broadcast_along(problem, GA_A, dim);
        b |= ga_is_broadcast_along(problem, GA_B, dim);
    }
    return a && b;
}

/* Whether an input's neighbours in memory lie along another axis than out's. */
static inline bool ga_is_transposed(const ga_problem *problem, int which)
{
    const int64_t across = ga_abs(ga_axis_along(problem, 0).stride[which]);
    for (int i = 0; i < problem->ndim; i++)
        if (problem->axis[i].stride[which] != 0 && ga_abs(problem->axis[i].stride[which]) < across)
            return true;
    return false;
}
