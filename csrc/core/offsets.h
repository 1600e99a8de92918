/* The offset calculator: from an element's flat index to its byte offset, with no division.
 *
 * Take a[:, :3] of a float32 matrix with 8 columns. Its elements lie at 0, 4, 8, 32, 36, 40, ...
 * That is 4 bytes each, and 20 more after every 3: index i lies at i * 4 + (i / 3) * 20. Each outer
 * axis adds one such term, unless it continues the axis inside it. So a contiguous operand has no
 * terms, however many axes the other operands have. */
#pragma once

#include "core/problem.h"

enum { GA_OFFSET_AXES = 16 };

/* For i under 2^31, i / value is 2 * i * multiplier >> 32 >> shift. */
typedef struct {
    uint32_t multiplier, shift;
} ga_divisor;

ga_divisor ga_divisor_of(int64_t value);

/* (i / divisor) * bytes, by fast division: i / divisor is i * multiplier >> 32 >> shift. */
typedef struct {
    uint32_t multiplier, shift;
    uint32_t bytes; /* modulo 2^32, like the whole offset, which is then read as signed */
} ga_offset_term;

typedef struct {
    int32_t stride;
    int terms;
    ga_offset_term term[GA_OFFSET_AXES - 1]; /* the smallest divisor first */
} ga_offset_calculator;

/* At most GA_OFFSET_AXES of the problem's axes may have several elements. */
void ga_offsets_make(ga_offset_calculator *offsets, const ga_problem *problem, int which);
