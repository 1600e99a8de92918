/* Decides which operands of a piece must be packed, and where in a buffer each goes. */
#include "core/matrix.h"

#include "core/integers.h"

/* Whether one stride serves axes first to end - 1. With one element, *stride stays as it is. */
static bool collapse(const ga_problem *piece, int which, int first, int end, int64_t *stride)
{
    int64_t inner = 1;
    for (int i = end - 1; i >= first; i--) {
        const ga_axis *axis = &piece->axis[i];
        if (axis->extent == 1)
            continue;
        if (inner == 1)
            *stride = axis->stride[which];
        else if (axis->stride[which] != *stride * inner)
            return false;
        inner *= axis->extent;
    }
    return true;
}

static void lay_out_operand(ga_matrix *matrix, const ga_problem *piece, int which, bool for_gpu)
{
    const int64_t item = ga_item_bytes(piece->dtype);
    const ga_operand *operand = &piece->operand[which];
    int64_t row_stride = 0, stride = item;
    const bool even_rows = collapse(piece, which, 0, matrix->row_axes, &row_stride);
    const bool even_columns = collapse(piece, which, matrix->row_axes, piece->ndim, &stride);

    const bool usable =
        ga_problem_is_native(piece, which) && even_rows && even_columns &&
        (stride == item || stride == 0) &&
        (!for_gpu || (operand->space != GA_PAGEABLE && ga_problem_is_aligned(piece, which)));

    ga_axis *axis = matrix->problem.axis;
    matrix->packed[which] = !usable;
    if (usable) {
        matrix->problem.operand[which] = *operand;
    } else {
        /* What repeats along the rows or the columns is packed only once. */
        stride = even_columns && stride == 0 ? 0 : item;
        if (!even_rows || row_stride != 0)
            row_stride = stride == 0 ? item : axis[GA_COLUMNS].extent * item;
        matrix->problem.operand[which] =
            (ga_operand){.dtype = piece->dtype, .space = for_gpu ? GA_PINNED : GA_PAGEABLE};
    }
    axis[GA_ROWS].stride[which] = row_stride;
    axis[GA_COLUMNS].stride[which] = stride;
}

void ga_matrix_lay_out(ga_matrix *matrix, const ga_problem *piece, bool by_rows, bool for_gpu)
{
    matrix->row_axes = by_rows ? piece->ndim - 1 : 0;
    matrix->problem.dtype = piece->dtype;
    matrix->problem.ndim = 2;
    matrix->problem.axis[GA_ROWS].extent = ga_problem_extent(piece, 0, matrix->row_axes);
    matrix->problem.axis[GA_COLUMNS].extent =
        ga_problem_extent(piece, matrix->row_axes, piece->ndim);
    for (int which = 0; which < GA_OPERANDS; which++)
        lay_out_operand(matrix, piece, which, for_gpu);
}

static int64_t operand_bytes(int64_t piece_bytes)
{
    return ga_round_up(piece_bytes, GA_LINE_BYTES) + GA_LINE_BYTES;
}

int64_t ga_matrix_buffer_bytes(int64_t piece_bytes)
{
    return GA_OPERANDS * operand_bytes(piece_bytes);
}

void ga_matrix_place(ga_matrix *matrix, char *buffer, int64_t piece_bytes)
{
    /* Inputs start as far into a cache line as out does, so that all three are aligned alike. */
    ga_operand *operand = matrix->problem.operand;
    const uintptr_t offset = (uintptr_t)operand[GA_OUT].data % GA_LINE_BYTES;
    for (int which = 0; which < GA_OPERANDS; which++)
        if (matrix->packed[which])
            operand[which].data = buffer + which * operand_bytes(piece_bytes) + offset;
}

void ga_matrix_as_copy(const ga_matrix *matrix, const ga_problem *piece, int which,
                       ga_problem *copy)
{
    ga_problem_assign(copy, piece);
    for (int i = 0; i < piece->ndim; i++) {
        const int group = i < matrix->row_axes ? GA_ROWS : GA_COLUMNS;
        if (matrix->problem.axis[group].stride[which] == 0)
            copy->axis[i].extent = 1;
    }
    ga_problem_as_copy(copy, which, matrix->problem.operand[which].data,
                       matrix->problem.operand[which].space);
}
