/* Whether writing out could spoil the sum. In doubt the answer is yes, which only costs a copy. */
#pragma once

#include "core/problem.h"

typedef struct {
    uintptr_t first, end;
} ga_span;

/* The addresses between an operand's lowest byte and its highest. */
ga_span ga_operand_span(const ga_problem *problem, int which);

/* Whether two elements of out may share a byte. */
bool ga_out_overlaps_itself(const ga_problem *problem);

/* Whether an element of out may share a byte with any input element but its own. */
bool ga_out_overlaps_input(const ga_problem *problem);
