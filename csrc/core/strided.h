/* The launches of the general and tiled kernels, and what they need to know of a problem. */
#pragma once

#include "core/launch.h"

/* How many elements of the problem's widest type fill a vector. */
int64_t ga_packet_elements(const ga_problem *problem);

/* Whether cutting axes first to end - 1 into packets leaves each whole one an aligned run. */
bool ga_packets_line_up(const ga_problem *problem, int which, int first, int end);

/* The elements after which an operand starts over, since it repeats along the outer axes. */
int64_t ga_pattern_elements(const ga_problem *problem, int which);

/* Whether an input lies in memory along that axis, and so across out. */
bool ga_lies_crosswise(const ga_problem *problem, int which, int axis);

/* Whether out's rows are contiguous, but do not all start on a packet's boundary. */
bool ga_out_is_ragged(const ga_problem *problem, int row_axes);

void ga_strided_grid(const ga_launch *launch, const ga_problem *problem, int64_t grid[GA_DIMS]);

/* Cuts until indexes and offsets fit 32 bits, the axes fit a walk, and the grid fits the GPU. */
void ga_strided_split(const ga_launch *launch, const ga_problem *problem, ga_split *split);
