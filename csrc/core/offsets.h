/* The offset calculator: from a flat index to several offsets at once, with no division.
 *
 * Take a[:, :3] of a matrix with 8 columns. Its elements lie at 0, 1, 2, 8, 9, 10, 16, ... That is
 * 1 for each, and 5 more after every 3: index i lies at i * 1 + (i / 3) * 5. Each outer axis adds
 * one such term. The operands have the same shape, so they share each quotient. */
#pragma once

#include "core/problem.h"

enum { GA_OFFSET_AXES = 16 };

/* There is an offset for each operand, and then the index along the axis that a thread loops on. */
enum { GA_LOOP_INDEX = GA_OPERANDS, GA_OFFSETS };

/* For i under 2^31, i / value is 2 * i * multiplier >> 32 >> shift. */
typedef struct {
    uint32_t multiplier, shift;
} ga_divisor;

ga_divisor ga_divisor_of(int64_t value);

/* (i / divisor) * stride, by fast division: i / divisor is i * multiplier >> 32 >> shift. */
typedef struct {
    uint32_t multiplier, shift;
    uint32_t stride[GA_OFFSETS]; /* modulo 2^32, like the offsets themselves */
} ga_offset_term;

typedef struct {
    uint32_t start[GA_OFFSETS], stride[GA_OFFSETS];
    int terms;
    ga_offset_term term[GA_OFFSET_AXES - 1];
} ga_offset_calculator;

typedef struct {
    int64_t extent, stride[GA_OFFSETS];
} ga_offset_axis;

/* Fills in all but the starts, from axes that are listed the fastest first. At most GA_OFFSET_AXES
 * of them may have several elements. */
void ga_offsets_make(ga_offset_calculator *offsets, const ga_offset_axis *axes, int count);
