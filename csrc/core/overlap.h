/* Whether writing out could spoil the sum. In doubt the answer is yes, which only costs a copy. */
#pragma once

#include "core/problem.h"

typedef struct {
    const char *first;
    int64_t bytes;
} ga_span;

/* Negative if x lies wholly before y, positive if wholly after, and 0 if they meet. */
static inline int ga_span_compare(ga_span x, ga_span y)
{
    if ((uintptr_t)x.first + x.bytes <= (uintptr_t)y.first)
        return -1;
    return (uintptr_t)y.first + y.bytes <= (uintptr_t)x.first;
}

/* The memory between an operand's lowest byte and its highest. */
ga_span ga_operand_span(const ga_problem *problem, int which);

/* Whether two elements of out may share a byte. */
bool ga_out_overlaps_itself(const ga_problem *problem);

/* Whether an element of out may share a byte with any input element but its own. If `in_order`, one
 * thread will go forward through out, so an input that lies ahead of it does not count. */
bool ga_out_overlaps_input(const ga_problem *problem, bool in_order);
