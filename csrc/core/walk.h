/* Turns a flat index into a byte offset, with no division. Index i lies at
 *
 *     i * step + (i / period[0]) * jump[0] + (i / period[1]) * jump[1] + ...
 *
 * where a period counts the elements inside one axis, and its jump leads from the end of them to
 * the start of the next lot. An axis that continues the one inside it needs no jump, so a
 * contiguous operand has none, however many axes the others have. */
#pragma once

#include "core/problem.h"

enum { GA_WALK_AXES = 16 };

typedef struct {
    uint32_t multiplier, shift; /* i / period is i * multiplier >> 32 >> shift, for i < 2^31 */
    uint32_t bytes;             /* modulo 2^32, like the whole sum, which is then read as signed */
} ga_jump;

typedef struct {
    int32_t step;
    int jumps;
    ga_jump jump[GA_WALK_AXES - 1]; /* the shortest period first */
} ga_walk;

/* An operand's walk over axes first to end - 1, of which at most GA_WALK_AXES have two elements. */
void ga_walk_make(ga_walk *walk, const ga_problem *problem, int which, int first, int end);
