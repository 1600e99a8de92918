#include "core/matrix.h"

#include "core/integers.h"
#include "core/widths.h"

/* Whether one stride walks axes first to end - 1. Leaves *stride alone if there is no step. */
static bool collapse(const ga_problem *piece, int which, int first, int end, int64_t *stride)
{
    int64_t walked = 1;
    for (int i = end - 1; i >= first; i--) {
        const ga_axis *axis = &piece->axis[i];
        if (axis->extent == 1)
            continue;
        if (walked == 1)
            *stride = axis->stride[which];
        else if (axis->stride[which] != *stride * walked)
            return false;
        walked *= axis->extent;
    }
    return true;
}

static void lay_out_operand(ga_matrix *matrix, const ga_problem *piece, int which, bool for_gpu)
{
    const int64_t item = ga_item_bytes(piece->dtype);
    const ga_operand *operand = &piece->operand[which];
    int64_t row_stride = 0, step = item;
    const bool even_rows = collapse(piece, which, 0, matrix->row_axes, &row_stride);
    const bool even_columns = collapse(piece, which, matrix->row_axes, piece->ndim, &step);

    const bool usable =
        ga_problem_is_native(piece, which) && even_rows && even_columns &&
        (step == item || step == 0) &&
        (!for_gpu || (operand->space != GA_PAGEABLE && ga_problem_is_aligned(piece, which)));

    ga_axis *axis = matrix->problem.axis;
    matrix->packed[which] = !usable;
    if (usable) {
        matrix->problem.operand[which] = *operand;
    } else {
        /* What repeats along the rows or the columns is packed only once. */
        step = even_columns && step == 0 ? 0 : item;
        if (!even_rows || row_stride != 0)
            row_stride = step == 0 ? item : axis[GA_COLUMNS].extent * item;
        matrix->problem.operand[which] =
            (ga_operand){.dtype = piece->dtype, .space = for_gpu ? GA_PINNED : GA_PAGEABLE};
    }
    axis[GA_ROWS].stride[which] = row_stride;
    axis[GA_COLUMNS].stride[which] = step;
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

static int64_t operand_room(int64_t piece_bytes)
{
    return ga_round_up(piece_bytes, GA_LINE_BYTES) + GA_LINE_BYTES;
}

int64_t ga_matrix_buffer_bytes(int64_t piece_bytes)
{
    return GA_OPERANDS * operand_room(piece_bytes);
}

void ga_matrix_place(ga_matrix *matrix, char *buffer, int64_t piece_bytes)
{
    /* Inputs start as far into a line as out does, so that one vector lines up with another. */
    ga_operand *operand = matrix->problem.operand;
    const uintptr_t offset = (uintptr_t)operand[GA_OUT].data % GA_LINE_BYTES;
    for (int which = 0; which < GA_OPERANDS; which++)
        if (matrix->packed[which])
            operand[which].data = buffer + which * operand_room(piece_bytes) + offset;
}

void ga_matrix_transfer(const ga_matrix *matrix, const ga_problem *piece, int which,
                        ga_problem *copy)
{
    ga_problem_assign(copy, piece);
    for (int i = 0; i < piece->ndim; i++) {
        const int group = i < matrix->row_axes ? GA_ROWS : GA_COLUMNS;
        if (matrix->problem.axis[group].stride[which] == 0)
            copy->axis[i].extent = 1;
    }
    ga_problem_make_copy(copy, which, matrix->problem.operand[which].data,
                         matrix->problem.operand[which].space);
}
