/* Lays a piece out as the loops and kernels want it: a matrix of the sum's type, whose rows are
 * each contiguous or one repeated value. Any other operand is packed: copied to a buffer. For a
 * GPU, so is one that is not pinned. */
#pragma once

#include "core/problem.h"

enum { GA_ROWS, GA_COLUMNS };

typedef struct {
    ga_problem problem; /* two axes: GA_ROWS and GA_COLUMNS */
    int row_axes;       /* how many of the piece's leading axes make up the rows */
    bool packed[GA_OPERANDS];
} ga_matrix;

/* With by_rows, the piece's last axis gives the columns; without, all of it is one row.
 * A packed operand has no address until ga_matrix_place gives it one. */
void ga_matrix_lay_out(ga_matrix *matrix, const ga_problem *piece, bool by_rows, bool for_gpu);

static inline bool ga_matrix_packs_any(const ga_matrix *matrix)
{
    return matrix->packed[GA_A] || matrix->packed[GA_B] || matrix->packed[GA_OUT];
}

/* The size of the buffer for a piece of that many bytes an operand. */
int64_t ga_matrix_buffer_bytes(int64_t piece_bytes);

void ga_matrix_place(ga_matrix *matrix, char *buffer, int64_t piece_bytes);

/* The copy between a packed operand and its buffer. */
void ga_matrix_as_copy(const ga_matrix *matrix, const ga_problem *piece, int which,
                       ga_problem *copy);
