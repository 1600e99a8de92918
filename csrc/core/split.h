/* Cuts a problem into pieces, each a problem itself: for threads, chunks and launches alike. */
#pragma once

#include "core/problem.h"

typedef struct {
    int64_t pieces;
    int64_t shape[GA_MAX_AXES]; /* a whole piece's extents; the last on an axis may be shorter */
} ga_split;

/* Counts the pieces of a shape that the caller has filled in. */
void ga_split_count(ga_split *split, const ga_problem *problem);

/* Cuts into pieces of at most max_elements, each a run of the elements in C order. */
void ga_split_runs(ga_split *split, const ga_problem *problem, int64_t max_elements);

/* The same, but so that a transposed operand lies in runs of that many bytes, if there is room. */
void ga_split_tiles(ga_split *split, const ga_problem *problem, int64_t max_elements,
                    int64_t depth_bytes);

void ga_split_piece(const ga_split *split, const ga_problem *problem, int64_t index,
                    ga_problem *piece);

/* The axis along which an operand lies in memory, if that is not the last one; else -1. */
int ga_transposed_axis(const ga_problem *problem);
